//! The protocol between a proxy feature matrix and its remote shards.
//!
//! The statistics run unchanged on a proxy that has no entries. After each pass over its entries, a
//! batch requests the same pass from every shard and sums the responses. Only per-row and per-block
//! sums and the suprathreshold pairs are transferred.

use crate::Result;
use crate::linalg::Communities;
use serde::{Deserialize, Serialize};

/// A function of `(batch_index, request, input, receive)` that calls `receive` with the result of
/// `ContrastSource::handle_request` on each shard, in a fixed order.
pub type SendRequest<'a> =
    dyn Fn(usize, &[u8], &[f32], &mut dyn FnMut(&[u32])) -> Result<()> + Sync + 'a;

#[derive(Clone, Copy)]
pub struct RemoteShards<'a> {
    pub send_request: &'a SendRequest<'a>,
    /// The total number of entries on all shards.
    pub entry_count: usize,
}

/// A pair's two endpoints, and the bits of its `f32` correlation.
pub(super) type SelectedPair = [u32; 3];

/// A request for the pairs above `threshold` in each of `lane_count` lanes from `first_lane`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct PairSelection {
    pub threshold: f32,
    pub one_sided: bool,
    pub first_lane: usize,
    pub lane_count: usize,
    /// Whether memory was reserved for all pairs.
    pub is_memory_reserved: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum ShardRequest {
    RowSums,
    Product,
    SubgraphSums { scales: Vec<f32>, one_sided: bool },
    BlockSums(Communities),
    SuprathresholdPairs(PairSelection),
}

impl ShardRequest {
    /// Returns the number of input vectors at the start of each row, and the number of output
    /// vectors that follow them.
    pub fn get_lane_layout(&self, contrast_count: usize) -> (usize, usize) {
        match self {
            Self::RowSums => (0, contrast_count + 2),
            Self::Product => (1, 1),
            Self::SubgraphSums { .. } => (1, 2),
            Self::BlockSums(_) | Self::SuprathresholdPairs(_) => (0, contrast_count),
        }
    }
}
