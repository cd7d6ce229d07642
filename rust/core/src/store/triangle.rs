//! One graph's dense weight matrix, in packed triangular form.

use crate::Result;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::prefetch;
use serde::{Deserialize, Serialize};

/// A graph is dense if at least `1 / DENSE_FRACTION_DENOMINATOR` of its pairs have a weight.
const DENSE_FRACTION_DENOMINATOR: usize = 4;

pub(crate) fn is_dense(weight_count: usize, pair_count: usize) -> bool {
    weight_count > 0 && weight_count >= pair_count / DENSE_FRACTION_DENOMINATOR
}

pub(crate) fn count_vertex_pairs(vertex_count: usize) -> usize {
    vertex_count * vertex_count.saturating_sub(1) / 2
}

/// Returns the index of the pair `low < high` in the row-major strict upper triangle.
#[inline(always)]
pub(crate) fn compute_triangular_index(vertex_count: usize, low: usize, high: usize) -> usize {
    low * (2 * vertex_count - low - 1) / 2 + (high - low - 1)
}

/// One weight per vertex pair, in single or double precision.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum PackedWeights {
    Single(PageBuffer<f32>),
    Double(PageBuffer<f64>),
}

impl PackedWeights {
    pub fn zeroed(len: usize, is_single_precision: bool) -> Self {
        if is_single_precision {
            Self::Single(PageBuffer::zeroed(len))
        } else {
            Self::Double(PageBuffer::zeroed(len))
        }
    }

    pub fn is_single_precision(&self) -> bool {
        matches!(self, Self::Single(_))
    }

    pub fn size_bytes(&self) -> usize {
        match self {
            Self::Single(values) => size_of_val(&**values),
            Self::Double(values) => size_of_val(&**values),
        }
    }

    #[inline(always)]
    pub fn read(&self, start: usize, output: &mut [f64]) {
        let range = start..start + output.len();
        match self {
            Self::Single(values) => output
                .iter_mut()
                .zip(&values[range])
                .for_each(|(output, &value)| *output = value.into()),
            Self::Double(values) => output.copy_from_slice(&values[range]),
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> f64 {
        let mut value = [0.0];
        self.read(index, &mut value);
        value[0]
    }

    #[inline(always)]
    pub fn write(&mut self, start: usize, input: &[f64]) {
        let range = start..start + input.len();
        match self {
            Self::Single(values) => values[range]
                .iter_mut()
                .zip(input)
                .for_each(|(output, &value)| *output = value as f32),
            Self::Double(values) => values[range].copy_from_slice(input),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        match self {
            Self::Single(values) => prefetch(values, index),
            Self::Double(values) => prefetch(values, index),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct PackedTriangularMatrix {
    pub(crate) graph_index: usize,
    /// The label id of each row.
    pub(crate) label_ids: Vec<u32>,
    /// The upper and the transposed lower triangle, each `None` if it has no arcs.
    pub(crate) triangles: [Option<PackedWeights>; 2],
    /// The number of nonzero weights.
    pub(crate) nonzero_count: usize,
}

impl PackedTriangularMatrix {
    pub(crate) fn size_bytes(&self) -> usize {
        self.triangles.iter().flatten().map(PackedWeights::size_bytes).sum()
    }

    /// Calls `visit` once per row with the edges, as label ids, and their weights.
    pub(crate) fn for_each_edge_batch(
        &self,
        mut visit: impl FnMut(&[[u32; 2]], &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (vertex_count, mut edges, mut weights) = (self.label_ids.len(), Vec::new(), Vec::new());
        for (triangle, is_backward) in self.triangles.iter().zip([false, true]) {
            let Some(values) = triangle else { continue };
            for (low, &source) in self.label_ids.iter().enumerate() {
                weights.resize(vertex_count - low - 1, 0.0);
                values.read(compute_triangular_index(vertex_count, low, low + 1), &mut weights);
                let row_entries = self.label_ids[low + 1..].iter().zip(&weights);
                edges.clear();
                edges.extend((row_entries.filter(|(_, weight)| **weight != 0.0)).map(
                    |(&target, _)| if is_backward { [target, source] } else { [source, target] },
                ));
                weights.retain(|&weight| weight != 0.0);
                visit(&edges, &weights)?;
            }
        }
        Ok(())
    }
}
