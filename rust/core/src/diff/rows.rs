//! Lists the edges of one [`Change`] in sorted order, within the memory limit.
//!
//! This is a distribution sort. A sample of the keys gives the bounds of partitions that fit in
//! memory, one pass distributes the rows to them, and each partition is then sorted separately.
//!
//! A row is the key `source << 32 | target`, then the type index if there are several types, then
//! the bits of the weight if the graphs are weighted. A changed edge has its old and new weight.

use super::changes::{Change, ClassifiedEdge, EdgeDiff};
use crate::hash::{mix_bits, pack_pair_key};
use crate::linalg::router::BandBuffer;
use crate::runtime::sort::sort_in_parallel;
use crate::{Result, Runtime};

/// Partitions of unsorted rows, in memory or on disk.
pub struct EdgeRows(Vec<BandBuffer>);

impl EdgeDiff {
    /// Passes each edge of `change` and its key to `select`, which returns its partition or `None`.
    /// Rows are truncated to `max_row_words` words.
    fn distribute_rows(
        &self,
        runtime: &Runtime,
        change: Change,
        (partition_count, max_row_words): (usize, usize),
        select: impl Fn(u64, ClassifiedEdge) -> Option<usize> + Sync,
    ) -> Result<EdgeRows> {
        let type_words = usize::from(self.type_count > 1);
        let weight_words =
            usize::from(self.view.is_weighted()) * (1 + usize::from(change == Change::Changed));
        let row_words = max_row_words.min(1 + type_words + weight_words);
        let partitions = self.view.collect_by_band(
            runtime,
            partition_count,
            || (),
            #[inline(always)]
            |(), router, low, high, mask, weights| {
                self.for_each_edge(
                    mask,
                    weights,
                    #[inline(always)]
                    |edge| {
                        if edge.change != change {
                            return;
                        }
                        let key =
                            pack_pair_key(low, high).rotate_left(32 * u32::from(edge.is_reversed));
                        if let Some(partition) = select(key, edge) {
                            let [old, new] = edge.weights.map(f64::to_bits);
                            router.send(partition, key);
                            let values = [edge.type_index.into(), old, new];
                            for &word in &values[1 - type_words..][..row_words - 1] {
                                router.send(partition, word);
                            }
                        }
                    },
                );
            },
        )?;
        Ok(EdgeRows(partitions))
    }

    /// Returns the keys of about one in `interval` edges of `change`, in unspecified order.
    pub fn sample_keys(
        &self,
        runtime: &Runtime,
        change: Change,
        interval: u64,
    ) -> Result<Vec<u64>> {
        let max_hash = u64::MAX / interval;
        let select = |key, edge: ClassifiedEdge| {
            (mix_bits(key ^ mix_bits(edge.type_index.into())) <= max_hash).then_some(0)
        };
        self.distribute_rows(runtime, change, (1, 1), select)?.read_partition(0)
    }

    /// Collects the rows of `change`. `max_keys` holds each partition's inclusive upper bound, in
    /// ascending order. Rows above the last bound are omitted.
    pub fn partition_rows(
        &self,
        runtime: &Runtime,
        change: Change,
        max_keys: &[u64],
    ) -> Result<EdgeRows> {
        self.distribute_rows(runtime, change, (max_keys.len(), usize::MAX), |key, _| {
            Some(max_keys.partition_point(|&max_key| max_key < key))
                .filter(|&partition| partition < max_keys.len())
        })
    }
}

impl EdgeRows {
    pub fn read_partition(&self, partition: usize) -> Result<Vec<u64>> {
        let mut words = Vec::with_capacity(self.0[partition].len());
        self.0[partition].for_each_page(|page| words.extend(page))?;
        Ok(words)
    }
}

/// Sorts rows of `row_words` words each, by key and type index.
pub fn sort_rows(runtime: &Runtime, words: &mut [u64], row_words: usize) -> Result<()> {
    fn sort<const N: usize>(runtime: &Runtime, words: &mut [u64]) -> Result<()> {
        // Without types the keys are distinct, so the second word has no effect.
        let get_key = |row: &[u64; N]| u128::from(row[0]) << 64 | u128::from(row[1.min(N - 1)]);
        sort_in_parallel(runtime, words.as_chunks_mut().0, |a, b| get_key(a).cmp(&get_key(b)))
    }
    match row_words {
        1 => sort::<1>(runtime, words),
        2 => sort::<2>(runtime, words),
        3 => sort::<3>(runtime, words),
        4 => sort::<4>(runtime, words),
        _ => unreachable!("a row has 1 to 4 words; got {row_words}"),
    }
}
