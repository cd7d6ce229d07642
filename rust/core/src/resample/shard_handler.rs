//! Handles the requests of a proxy feature matrix on one shard.

use super::batches::{ResampleBatch, ResampleSource, map_batches};
use super::contrasts::ContrastSource;
use super::degree::sum_rows;
use super::lanes::{LANE_COUNT, SimdLanes};
use super::norm::add_matrix_product;
use super::protocol::ShardRequest;
use super::scores::{sum_blocks, sum_subgraphs};
use crate::runtime::wire;
use crate::{Result, Runtime};
use bytemuck::cast_slice;

impl ContrastSource<'_> {
    /// Computes this shard's response to a request. The source must contain exactly one batch.
    pub fn handle_request(
        &self,
        runtime: &Runtime,
        encoded_request: &[u8],
        input: &[f32],
    ) -> Result<Vec<u32>> {
        let (request, matrix): (ShardRequest, _) =
            (wire::from_bytes(encoded_request)?, self.matrix);
        let (input_len, output_len) = request.get_lane_layout(self.contrast_count());
        let row_count = match &request {
            ShardRequest::BlockSums(communities) => communities.block_count(),
            ShardRequest::SuprathresholdPairs(_) => 0,
            _ => matrix.shape.matrix_dimension(),
        };
        let process_batch = |(): &mut (),
                             batch: &mut ResampleBatch<Self>,
                             rows: &mut [SimdLanes]| {
            rows.fill(SimdLanes::ZERO);
            for (row, &lanes) in
                rows.chunks_exact_mut(input_len + output_len).zip(cast_slice(input))
            {
                row[0] = lanes;
            }
            match &request {
                ShardRequest::RowSums => sum_rows(runtime, batch, rows, SimdLanes::sum_of_squares)?,
                ShardRequest::Product => {
                    add_matrix_product(runtime, batch, rows.as_chunks_mut().0)?
                }
                ShardRequest::SubgraphSums { scales, one_sided } => {
                    sum_subgraphs(runtime, batch, (scales, *one_sided), rows.as_chunks_mut().0)?;
                }
                ShardRequest::BlockSums(communities) => {
                    sum_blocks(runtime, batch, communities, rows)?;
                }
                ShardRequest::SuprathresholdPairs(selection) => {
                    let mut lists = vec![Vec::new(); selection.lane_count];
                    selection.select_pairs(runtime, batch, &mut lists)?;
                    let lengths = lists.iter().map(|list| list.len() as u32);
                    return Ok(lengths.chain(lists.iter().flatten().flatten().copied()).collect());
                }
            }
            let mut sums = Vec::with_capacity(row_count * output_len * LANE_COUNT);
            for row in rows.chunks_exact(input_len + output_len) {
                sums.extend_from_slice(cast_slice(&row[input_len..]));
            }
            Ok(sums)
        };
        let scratch_size =
            (row_count * (input_len + output_len), row_count * output_len * size_of::<SimdLanes>());
        Ok(map_batches(runtime, self, scratch_size, || (), process_batch)?
            .0
            .pop()
            .unwrap_or_default())
    }
}
