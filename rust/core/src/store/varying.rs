//! Selects the pairs on which the graphs disagree. No other pair affects a comparison.

use super::edge_batch::BatchBuffer;
use super::{EdgeStore, MergedEdges, StoreShape, VertexIdMode};
use crate::bitwise::count_ones_in_range;
use crate::runtime::simd::vectorised;
use crate::{Error, Result, Runtime};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Returns whether some arc of a pair has different values in two graphs.
#[inline(always)]
fn is_varying(shape: &StoreShape, mask: &[u64], weights: &[f64]) -> bool {
    let graph_count = shape.graph_count();
    let mut is_partial = false;
    for arc in 0..shape.directions_per_pair() {
        let count = count_ones_in_range(mask, arc * graph_count, graph_count) as usize;
        is_partial |= (count != 0) & (count != graph_count);
    }
    is_partial | weights.chunks(graph_count).any(|weights| weights.iter().any(|w| *w != weights[0]))
}

impl EdgeStore {
    /// Returns the varying pairs, or `None` if their records and weights exceed `max_word_count`.
    pub fn select_varying_pairs(
        &self,
        runtime: &Runtime,
        max_word_count: usize,
    ) -> Result<Option<MergedEdges<Vec<u64>, Vec<f64>>>> {
        let (shape, word_count) = (self.shape, AtomicUsize::new(0));
        let states = self.fold(
            runtime,
            VertexIdMode::VertexIndices,
            <(BatchBuffer, Vec<u64>, Vec<f64>)>::default,
            |(buffer, records, weights), batch| {
                let batch = vectorised!(batch.select_pairs(
                    buffer,
                    #[inline(always)]
                    |_, _, mask, weights| is_varying(&shape, mask, weights)
                ));
                let count = batch.records.len() + batch.weights.len();
                if word_count.fetch_add(count, Relaxed) + count > max_word_count {
                    return Err(Error::Interrupted);
                }
                records.extend_from_slice(batch.records);
                weights.extend_from_slice(batch.weights);
                Ok(())
            },
        );
        if word_count.into_inner() > max_word_count {
            // The pass was stopped above, which must not hide a real cancellation.
            return runtime.check_cancelled().map(|()| None);
        }
        let (records, weights): (Vec<_>, Vec<_>) =
            states?.into_iter().map(|(_, records, weights)| (records, weights)).unzip();
        Ok(Some(MergedEdges { records: records.concat(), weights: weights.concat() }))
    }
}
