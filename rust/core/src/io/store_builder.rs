//! Chooses the storage format of the edges: bitmaps or packed triangular matrices for dense graphs
//! on few vertices, and runs otherwise.

use super::dense_candidate::DenseCandidate;
use crate::labels::VertexUsageBuilder;
use crate::runtime::simd::vectorised;
use crate::runtime::spill::SpillArea;
use crate::store::triangle::{self, PackedTriangularMatrix};
use crate::store::{
    AdjacencyBitmap, EdgeRun, FloatPrecision, LabelIdExtent, LoadedEdges, RUN_CAPACITY, RunBuilder,
};
use crate::{Result, Runtime};
use itertools::Itertools;

/// The edges that one thread has stored.
#[derive(Default)]
pub struct StoreBuilder {
    pub graph: usize,
    /// Buffered edges that may still be converted to a bitmap.
    bitmap_candidates: Vec<[u32; 2]>,
    extent: LabelIdExtent,
    pub dense_candidate: DenseCandidate,
    /// The builders of unweighted runs (index 0) and weighted runs (index 1).
    run_builders: [RunBuilder; 2],
    runs: Vec<EdgeRun>,
    bitmaps: Vec<AdjacencyBitmap>,
    triangles: Vec<PackedTriangularMatrix>,
    pub vertices: VertexUsageBuilder,
}

impl StoreBuilder {
    pub fn switch_graph(&mut self, graph: usize, spill_area: &SpillArea) -> Result<()> {
        if graph != self.graph {
            self.close_graph(spill_area)?;
        }
        self.graph = graph;
        Ok(())
    }

    /// Adds unweighted `edges`, which must not contain self-loops.
    pub fn add_edges(&mut self, edges: &[[u32; 2]], spill_area: &SpillArea) -> Result<()> {
        if self.run_builders[0].len() == 0 {
            self.extent =
                self.extent.union(vectorised!(LabelIdExtent::from_ids(edges.as_flattened())));
            if self.extent.is_bitmap_efficient(RUN_CAPACITY) {
                self.bitmap_candidates.extend_from_slice(edges);
                return if self.bitmap_candidates.len() < RUN_CAPACITY {
                    Ok(())
                } else {
                    self.flush(spill_area)
                };
            }
            self.move_candidates_to_runs(spill_area)?;
        }
        self.add_to_runs(edges, &[], spill_area)
    }

    pub fn add_bitmap(
        &mut self,
        bitmap: AdjacencyBitmap,
        arc_count: usize,
        spill_area: &SpillArea,
    ) -> Result<()> {
        if try_reserve_bitmap(bitmap.extent, arc_count, spill_area) {
            self.push_bitmap(bitmap);
            return Ok(());
        }
        bitmap.for_each_edge_batch(|edges| self.add_edges(edges, spill_area))
    }

    fn push_bitmap(&mut self, bitmap: AdjacencyBitmap) {
        self.vertices.non_isolated.extend(&bitmap.list_non_isolated_ids());
        self.bitmaps.push(bitmap);
    }

    pub fn add_triangle(
        &mut self,
        triangle: PackedTriangularMatrix,
        spill_area: &SpillArea,
    ) -> Result<()> {
        if spill_area.try_reserve(triangle.size_bytes()) {
            self.triangles.push(triangle);
            return Ok(());
        }
        triangle.for_each_edge_batch(|edges, weights| self.add_to_runs(edges, weights, spill_area))
    }

    /// Adds `edges`, which must not contain self-loops, with one weight each.
    pub fn add_weighted_edges(
        &mut self,
        edges: &[[u32; 2]],
        weights: &[f64],
        spill_area: &SpillArea,
    ) -> Result<()> {
        if !self.dense_candidate.is_open {
            return self.add_to_runs(edges, weights, spill_area);
        }
        self.dense_candidate.edges.extend(edges);
        self.dense_candidate.weights.extend(weights);
        Ok(())
    }

    /// Stores the edges of the dense candidate as a triangular matrix if possible, or else as runs.
    pub fn close_dense_candidate(
        &mut self,
        directed: bool,
        precision: FloatPrecision,
        spill_area: &SpillArea,
    ) -> Result<()> {
        let mut candidate = std::mem::take(&mut self.dense_candidate);
        match candidate.build_matrix(self.graph, directed, precision) {
            Some(matrix) => {
                self.vertices.non_isolated.extend(&matrix.label_ids);
                self.add_triangle(matrix, spill_area)?;
            }
            None => self.add_to_runs(&candidate.edges, &candidate.weights, spill_area)?,
        }
        candidate.edges.clear();
        candidate.weights.clear();
        self.dense_candidate = DenseCandidate { is_open: false, ..candidate };
        Ok(())
    }

    /// Appends `edges` to the open run. `weights` has one element per edge or is empty.
    pub fn add_to_runs(
        &mut self,
        edges: &[[u32; 2]],
        weights: &[f64],
        spill_area: &SpillArea,
    ) -> Result<()> {
        vectorised!(simd => self.vertices.non_isolated.extend_from_edges(simd, edges));
        let (builder, mut added_count) =
            (&mut self.run_builders[usize::from(!weights.is_empty())], 0);
        let capacity = if weights.is_empty() { RUN_CAPACITY } else { RUN_CAPACITY / 2 };
        while added_count < edges.len() {
            let chunk = added_count..edges.len().min(added_count + capacity - builder.len());
            added_count = chunk.end;
            builder.weights.extend(weights.get(chunk.clone()).unwrap_or_default());
            vectorised!(builder.extend(edges[chunk].iter().copied()));
            if builder.len() == capacity {
                self.runs.push(builder.finish(self.graph, spill_area)?);
            }
        }
        Ok(())
    }

    /// Moves the bitmap candidates to runs and resets the extent.
    fn move_candidates_to_runs(&mut self, spill_area: &SpillArea) -> Result<()> {
        let mut candidates = std::mem::take(&mut self.bitmap_candidates);
        self.add_to_runs(&candidates, &[], spill_area)?;
        candidates.clear();
        (self.bitmap_candidates, self.extent) = (candidates, LabelIdExtent::default());
        Ok(())
    }

    fn close_graph(&mut self, spill_area: &SpillArea) -> Result<()> {
        self.flush(spill_area)?;
        self.vertices.finish_graph(self.graph, spill_area)
    }

    fn flush(&mut self, spill_area: &SpillArea) -> Result<()> {
        if !self.bitmap_candidates.is_empty()
            && try_reserve_bitmap(self.extent, self.bitmap_candidates.len(), spill_area)
        {
            self.push_bitmap(AdjacencyBitmap::from_edges(
                self.graph,
                self.extent,
                &self.bitmap_candidates,
            ));
            self.bitmap_candidates.clear();
        }
        self.move_candidates_to_runs(spill_area)?;
        for builder in self.run_builders.iter_mut().filter(|builder| builder.len() > 0) {
            self.runs.push(builder.finish(self.graph, spill_area)?);
        }
        Ok(())
    }

    /// Converts the edges of all `builders` to one storage format and merges their vertex usage.
    pub fn merge(
        runtime: &Runtime,
        builders: Vec<Self>,
        graph_count: usize,
        needs_runs: bool,
        spill_area: &SpillArea,
    ) -> Result<(LoadedEdges, VertexUsageBuilder)> {
        let mut merged = Self::default();
        merged.append_builders(runtime, builders, spill_area)?;
        if !needs_runs && merged.try_reserve_triangles(graph_count, spill_area) {
            return Ok((LoadedEdges::TriangularMatrices(merged.triangles), merged.vertices));
        }
        let has_weights =
            !merged.triangles.is_empty() || merged.runs.iter().any(|run| run.is_weighted);
        if !needs_runs && !has_weights && merged.try_reserve_bitmaps(graph_count, spill_area) {
            let converted = runtime.map(merged.runs.into_iter(), |run| {
                let edges = run.collect_edges()?;
                Ok(AdjacencyBitmap::from_edges(
                    run.graph_index,
                    LabelIdExtent::from_ids(edges.as_flattened()),
                    &edges,
                ))
            })?;
            merged.bitmaps.extend(converted);
            return Ok((LoadedEdges::Bitmaps(merged.bitmaps), merged.vertices));
        }
        let builders =
            runtime.fold(merged.bitmaps.drain(..), Self::default, |builder, bitmap| {
                builder.switch_graph(bitmap.graph_index, spill_area)?;
                spill_area.release(bitmap.extent.compute_bitmap_bytes());
                bitmap.for_each_edge_batch(|edges| {
                    runtime
                        .check_cancelled()
                        .and_then(|()| builder.add_to_runs(edges, &[], spill_area))
                })
            })?;
        merged.append_builders(runtime, builders, spill_area)?;
        let builders =
            runtime.fold(merged.triangles.drain(..), Self::default, |builder, triangle| {
                builder.switch_graph(triangle.graph_index, spill_area)?;
                spill_area.release(triangle.size_bytes());
                triangle.for_each_edge_batch(|edges, weights| {
                    builder.add_to_runs(edges, weights, spill_area)
                })
            })?;
        merged.append_builders(runtime, builders, spill_area)?;
        Ok((LoadedEdges::Runs(merged.runs), merged.vertices))
    }

    fn append_builders(
        &mut self,
        runtime: &Runtime,
        mut others: Vec<Self>,
        spill_area: &SpillArea,
    ) -> Result<()> {
        runtime.map(others.iter_mut(), |other| other.close_graph(spill_area))?;
        for mut other in others {
            self.runs.append(&mut other.runs);
            self.bitmaps.append(&mut other.bitmaps);
            self.triangles.append(&mut other.triangles);
            self.vertices.append(other.vertices);
        }
        Ok(())
    }

    /// Returns whether each nonempty graph is a single dense triangular matrix and memory could be
    /// reserved to extend them to all vertices.
    fn try_reserve_triangles(&self, graph_count: usize, spill_area: &SpillArea) -> bool {
        let vertex_count = self.vertices.all_vertices.non_isolated.count_ids() as usize;
        let arc_count: usize = self.triangles.iter().map(|triangle| triangle.nonzero_count).sum();
        let compute_growth_bytes = |matrix: &PackedTriangularMatrix| {
            let pair_counts =
                [vertex_count, matrix.label_ids.len()].map(triangle::count_vertex_pairs);
            (matrix.size_bytes() / pair_counts[1] * pair_counts[0])
                .saturating_sub(matrix.size_bytes())
        };
        self.runs.is_empty()
            && triangle::is_dense(
                arc_count / graph_count.max(1),
                triangle::count_vertex_pairs(vertex_count),
            )
            && self.bitmaps.iter().all(|bitmap| bitmap.count_arcs() == [0, 0])
            && self.triangles.iter().map(|triangle| triangle.graph_index).all_unique()
            && spill_area.try_reserve(self.triangles.iter().map(compute_growth_bytes).sum())
    }

    /// Returns whether the bitmaps share their row labels, are efficient for the average graph, and
    /// memory could be reserved to convert the runs to bitmaps too.
    fn try_reserve_bitmaps(&self, graph_count: usize, spill_area: &SpillArea) -> bool {
        let Some(first) = self.bitmaps.first() else { return false };
        if self.bitmaps.iter().any(|bitmap| bitmap.row_label_ids != first.row_label_ids)
            || (first.row_label_ids.is_some() && !self.runs.is_empty())
        {
            return false;
        }
        let mut extent = self
            .bitmaps
            .iter()
            .fold(LabelIdExtent::default(), |extent, bitmap| extent.union(bitmap.extent));
        for label_id in
            self.vertices.all_vertices.non_isolated.iter().filter(|_| first.row_label_ids.is_none())
        {
            extent = extent.union(LabelIdExtent::from_ids(&[label_id]));
            if !extent.fits_bitmap() {
                return false;
            }
        }
        let bitmap_arc_count =
            self.bitmaps.iter().flat_map(AdjacencyBitmap::count_arcs).sum::<u64>() as usize;
        let run_arc_count = self.runs.iter().map(EdgeRun::count_arcs).sum::<usize>();
        extent.is_bitmap_efficient((bitmap_arc_count + run_arc_count) / graph_count)
            && spill_area.try_reserve(self.runs.len() * extent.compute_bitmap_bytes())
    }
}

/// Returns whether a bitmap is efficient for `arc_count` arcs and its memory could be reserved.
fn try_reserve_bitmap(extent: LabelIdExtent, arc_count: usize, spill_area: &SpillArea) -> bool {
    extent.is_bitmap_efficient(arc_count) && spill_area.try_reserve(extent.compute_bitmap_bytes())
}
