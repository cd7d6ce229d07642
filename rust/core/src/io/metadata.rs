//! Metadata collected during loading: per-graph statistics, the vertex set and missing pairs.

use super::partition::summary::PartitionSummary;
use crate::error::bail;
use crate::labels::{LabelIdSet, VertexSet, remap_label_id};
use crate::runtime::spill::SpillArea;
use crate::store::{
    FilterSummary, FloatPrecision, GraphSchema, StoreSchema, StoreShape, WeightSummary,
    WeightTransform, encode_arc,
};
use crate::{Hint, Result, Runtime};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// The edge directedness that a source declares or implies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Directedness {
    /// Nothing was read.
    #[default]
    Empty,
    /// Each edge applies in both directions and may be listed only once.
    Symmetric,
    /// One triangle of a matrix. It is treated as directed only if the collection is directed.
    Triangular,
    /// An edge list, which does not specify directedness.
    Unspecified,
    Directed,
}

/// How the rows of an unlabelled matrix are numbered.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct RowNumbering {
    pub first_label: u64,
    pub row_count: u64,
    pub is_dense: bool,
}

/// Counters and properties collected while one graph is read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReadStatistics {
    pub name: String,
    /// A description of the inferred input format.
    pub layout: String,
    /// The number of stored edges, including duplicates.
    pub edge_count: u64,
    pub self_loop_count: u64,
    /// The number of rows dropped because their weight is zero or below the threshold.
    pub below_threshold_count: u64,
    /// Whether any edge list, or part of one, has rows but no weight column.
    pub lacks_weights: bool,
    /// The number of edges excluded because their pair is missing in some graph or an endpoint is
    /// not a shared vertex.
    pub excluded_count: u64,
    /// Whether any row had a weight other than 0 or 1 before any transform.
    pub weighted: bool,
    /// The range of the stored weights.
    pub(super) weight_range: WeightSummary,
    pub(super) precision: Option<FloatPrecision>,
    /// The number of rows skipped because of a missing endpoint or weight.
    pub missing_row_count: u64,
    /// Numeric columns that were not used, by name or position.
    pub unused_columns: BTreeSet<String>,
    pub directedness: Directedness,
    /// First rows that were read as edges, but may be headers.
    pub possible_headers: BTreeSet<[String; 2]>,
    pub(super) numbering: Option<RowNumbering>,
}

impl ReadStatistics {
    pub(super) fn record_edges(&mut self, edge_count: usize, weight_range: WeightSummary) {
        self.edge_count += edge_count as u64;
        self.weight_range.merge(weight_range);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (text, other_text) in [(&mut self.name, &other.name), (&mut self.layout, &other.layout)]
        {
            if text.is_empty() || (!other_text.is_empty() && other_text < text) {
                text.clone_from(other_text);
            }
        }
        self.edge_count += other.edge_count;
        self.self_loop_count += other.self_loop_count;
        self.below_threshold_count += other.below_threshold_count;
        self.lacks_weights |= other.lacks_weights;
        self.excluded_count += other.excluded_count;
        self.weight_range.merge(other.weight_range);
        self.precision = self.precision.max(other.precision);
        self.missing_row_count += other.missing_row_count;
        self.unused_columns.extend(other.unused_columns.iter().cloned());
        self.weighted |= other.weighted;
        self.directedness = self.directedness.max(other.directedness);
        self.possible_headers.extend(other.possible_headers.iter().cloned());
        self.numbering = self.numbering.or(other.numbering);
    }
}

/// The result of loading, apart from the edges themselves.
#[derive(Clone, Serialize, Deserialize)]
pub struct LoadMetadata {
    pub graphs: Vec<ReadStatistics>,
    pub vertex_set: Arc<VertexSet>,
    /// The sorted keys of the pairs whose weight is missing in some graph.
    pub missing_pairs: Arc<Vec<u64>>,
    /// The weight transform to apply after duplicate edges are combined.
    pub(super) deferred_transform: Option<WeightTransform>,
    pub partitions: PartitionSummary,
}

impl LoadMetadata {
    /// Returns whether the graphs are directed. `requested` is the value of `directed=`.
    pub fn resolve_directed(&self, requested: Option<bool>) -> Result<bool> {
        let find = |directedness| {
            self.graphs.iter().find(|statistics| statistics.directedness == directedness)
        };
        match (requested, find(Directedness::Directed), find(Directedness::Unspecified)) {
            (Some(requested), ..) => Ok(requested),
            (None, Some(directed), Some(edge_list)) => bail!(
                Ambiguous,
                [
                    Hint::new("directed").with_value("True"),
                    Hint::new("directed").with_value("False")
                ],
                "{} is directed, but the edge list {} does not specify whether it is directed",
                directed.name,
                edge_list.name
            ),
            (None, directed, _) => Ok(directed.is_some()),
        }
    }

    /// Returns an error if the rows of unlabelled matrices cannot be aligned.
    pub fn validate_numbering(&self) -> Result<()> {
        let numbered = || {
            self.graphs
                .iter()
                .filter_map(|statistics| Some((&statistics.name, statistics.numbering?)))
        };
        for (name, numbering) in numbered() {
            let (reference_name, reference) = numbered().next().unwrap_or((name, numbering));
            if numbering.first_label != reference.first_label {
                bail!(
                    Ambiguous,
                    [Hint::new("vertices")
                        .with_suffix("to label the rows, or use one format for all matrices")],
                    "{name} numbers its rows from {}, but {reference_name} numbers them from {}",
                    numbering.first_label,
                    reference.first_label
                );
            }
            if numbering.row_count != reference.row_count
                && (numbering.is_dense || reference.is_dense)
            {
                let hint = Hint::new("aligned").with_value("False");
                bail!(
                    Invalid,
                    [hint.with_suffix("to compare the graphs' structure")],
                    "{name} has {} rows, but {reference_name} has {}, and there are no \
                     labels to match the rows",
                    numbering.row_count,
                    reference.row_count
                );
            }
        }
        Ok(())
    }

    /// Returns the largest absolute weight, or `None` if all weights are 1.
    pub fn largest_weight(&self) -> Option<f64> {
        let mut weight_range = WeightSummary::default();
        // An empty matrix is read as unweighted, which must not raise the largest weight to 1.
        for statistics in self.graphs.iter().filter(|statistics| statistics.edge_count > 0) {
            weight_range.merge(statistics.weight_range);
        }
        weight_range.max_abs_weight()
    }

    pub fn build_schema(&self, shape: StoreShape) -> StoreSchema {
        let graphs = self.graphs.iter().map(|statistics| GraphSchema {
            name: statistics.name.clone(),
            is_symmetric: statistics.directedness == Directedness::Symmetric,
            precision: statistics.precision.unwrap_or_default(),
        });
        StoreSchema {
            shape,
            vertex_set: self.vertex_set.clone(),
            graphs: graphs.collect(),
            max_abs_weight: self.largest_weight(),
            deferred_transform: self.deferred_transform,
            missing_pair_keys: self.missing_pairs.clone(),
        }
    }

    /// Returns a copy restricted to the vertices that occur in every one of `groups` of graphs.
    pub fn restrict_to_shared_vertices(&self, groups: &[Vec<usize>]) -> Result<Self> {
        Ok(Self { vertex_set: self.vertex_set.restrict_to_shared(groups)?.into(), ..self.clone() })
    }

    /// Returns a copy in which graph `i` is graph `sources[i]`, or is empty. The vertices are
    /// unchanged.
    pub fn select_graphs(&self, runtime: &Runtime, sources: &[Option<usize>]) -> Result<Self> {
        self.reorder_graphs(sources, &runtime.create_spill_area(4))
    }

    fn reorder_graphs(&self, sources: &[Option<usize>], spill_area: &SpillArea) -> Result<Self> {
        let get_statistics = |source: &Option<usize>| self.graphs.get((*source)?).cloned();
        Ok(Self {
            graphs: sources
                .iter()
                .map(|source| get_statistics(source).unwrap_or_default())
                .collect(),
            vertex_set: self.vertex_set.select_graphs(sources, spill_area)?.into(),
            missing_pairs: self.missing_pairs.clone(),
            deferred_transform: self.deferred_transform,
            partitions: PartitionSummary::default(),
        })
    }

    /// Returns whether a filtering pass over the runs is needed to determine the final edges.
    pub fn needs_filter_pass(&self) -> bool {
        self.deferred_transform.is_some()
            || !self.missing_pairs.is_empty()
            || self.vertex_set.is_restricted()
    }

    /// Returns a copy with counts and non-isolated vertices corrected by `summaries`, which must
    /// cover all buckets.
    pub fn apply_filter_summaries(&self, summaries: &[FilterSummary], directed: bool) -> Self {
        let (mut non_isolated, mut weight_range, mut graphs) =
            (LabelIdSet::default(), WeightSummary::default(), self.graphs.clone());
        for summary in summaries {
            non_isolated.union_with(&summary.non_isolated);
            weight_range.merge(summary.range);
        }
        for (graph, statistics) in graphs.iter_mut().enumerate() {
            let arcs_per_row =
                1 + u64::from(directed && statistics.directedness == Directedness::Symmetric);
            let below_threshold_count =
                summaries.iter().map(|summary| summary.below_threshold_counts[graph]).sum::<u64>()
                    / arcs_per_row;
            let excluded_count =
                summaries.iter().map(|summary| summary.excluded_counts[graph]).sum::<u64>()
                    / arcs_per_row;
            statistics.edge_count -= below_threshold_count + excluded_count;
            statistics.below_threshold_count += below_threshold_count;
            statistics.excluded_count += excluded_count;
            statistics.weight_range = weight_range;
        }
        Self {
            graphs,
            vertex_set: self.vertex_set.with_non_isolated(non_isolated).into(),
            ..self.clone()
        }
    }

    /// Merges the metadata of separately read `parts`. Also returns one label id mapping per
    /// part for [`EdgeRun::remap_label_ids`](crate::store::EdgeRun::remap_label_ids). An empty
    /// mapping means that the ids are unchanged.
    pub fn merge(parts: &[&Self]) -> Result<(Self, Vec<Vec<u32>>)> {
        let partitions =
            PartitionSummary::merge(&parts.iter().map(|part| &part.partitions).collect_vec())?;
        if partitions.keys.is_empty() {
            return Self::merge_aligned(parts);
        }
        // Each part has numbered only the graph ids that it contains.
        let aligned = parts.iter().map(|part| {
            let indices: HashMap<_, _> = part.partitions.iter_keys().zip(0..).collect();
            let sources = partitions.iter_keys().map(|key| indices.get(&key).copied());
            part.reorder_graphs(&sources.collect_vec(), &SpillArea::unlimited())
        });
        let aligned: Vec<_> = aligned.try_collect()?;
        let (merged, id_mappings) = Self::merge_aligned(&aligned.iter().collect_vec())?;
        Ok((Self { partitions, ..merged }, id_mappings))
    }

    fn merge_aligned(partitions: &[&Self]) -> Result<(Self, Vec<Vec<u32>>)> {
        let mut graphs = vec![
            ReadStatistics::default();
            partitions.first().map_or(0, |partition| partition.graphs.len())
        ];
        for partition in partitions {
            graphs
                .iter_mut()
                .zip(&partition.graphs)
                .for_each(|(merged, statistics)| merged.merge(statistics));
        }
        let vertex_sets: Vec<_> =
            partitions.iter().map(|partition| &*partition.vertex_set).collect();
        let (vertex_set, id_mappings) = VertexSet::join(&vertex_sets)?;
        let missing_pairs =
            partitions.iter().zip(&id_mappings).flat_map(|(partition, id_mapping)| {
                let edges =
                    partition.missing_pairs.iter().map(|&key| [(key >> 32) as u32, key as u32]);
                edges.map(|edge| {
                    encode_arc(edge.map(|label_id| remap_label_id(label_id, id_mapping))) >> 1
                })
            });
        let missing_pairs = Arc::new(missing_pairs.sorted_unstable().dedup().collect());
        let deferred_transform =
            partitions.first().and_then(|partition| partition.deferred_transform);
        Ok((
            Self {
                graphs,
                vertex_set: vertex_set.into(),
                missing_pairs,
                deferred_transform,
                partitions: PartitionSummary::default(),
            },
            id_mappings,
        ))
    }
}
