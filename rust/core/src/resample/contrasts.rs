//! Resamples that are contrast vectors over the observations. Their product with the feature matrix
//! is each arc's partial correlation `r`.

use super::batches::{
    MatrixEntry, ResampleSource, compute_max_batches_per_product, get_aligned_slice,
};
use super::feature_matrix::{EdgeFeatureMatrix, FIRST_VALUE_FLAG, SparseValue, TileValues};
use super::lanes::{LANE_COUNT, SimdLanes};
use super::protocol::RemoteShards;
use crate::Result;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::vectorised;
use crate::runtime::spill::SpillableArray;

pub struct ContrastSource<'a> {
    pub(super) matrix: &'a EdgeFeatureMatrix,
    /// `contrast_count` unit vectors per resample, each orthogonal to the model's nuisance terms.
    contrasts: &'a [f32],
    contrast_count: usize,
    remote_shards: Option<RemoteShards<'a>>,
}

#[derive(Default)]
pub struct ProductWorkspace {
    /// The first batch index and the batch count of the contents of `transposed_contrasts`.
    transposed_batches: Option<(usize, usize)>,
    /// The contrasts of those batches, in observation-major order.
    transposed_contrasts: PageBuffer<u32>,
    products: PageBuffer<u32>,
    dense_values: PageBuffer<f32>,
    sparse_values: PageBuffer<SparseValue>,
}

impl<'a> ContrastSource<'a> {
    pub fn new(
        matrix: &'a EdgeFeatureMatrix,
        contrasts: &'a [f32],
        contrast_count: usize,
        remote_shards: Option<RemoteShards<'a>>,
    ) -> Self {
        Self { matrix, contrasts, contrast_count, remote_shards }
    }

    /// Transposes the contrasts from `first_batch` into `lanes`, with 0 after the last resample.
    fn transpose_contrasts(&self, first_batch: usize, lanes: &mut [SimdLanes]) {
        let observation_count = self.matrix.observation_count;
        let stride = lanes.len() / observation_count;
        lanes.fill(SimdLanes::ZERO);
        let rows = self
            .contrasts
            .chunks(observation_count)
            .skip(first_batch * LANE_COUNT * self.contrast_count);
        for (index, row) in rows.take(stride * LANE_COUNT).enumerate() {
            let (resample, contrast) = (index / self.contrast_count, index % self.contrast_count);
            let column = lanes[resample / LANE_COUNT * self.contrast_count + contrast..]
                .iter_mut()
                .step_by(stride);
            column
                .zip(row)
                .for_each(|(lanes, &coefficient)| lanes.0[resample % LANE_COUNT] = coefficient);
        }
    }
}

/// Computes `products = values * lanes` for row-major matrices with inner dimension
/// `observation_count`.
fn multiply_dense(
    values: &[f32],
    lanes: &[SimdLanes],
    observation_count: usize,
    products: &mut [SimdLanes],
) {
    let (entry_count, column_count) =
        (values.len() / observation_count, lanes.len() / observation_count * LANE_COUNT);
    assert_eq!(products.len() * LANE_COUNT, entry_count * column_count);
    // SAFETY: the three matrices lie within their slices, whose lengths gave the sizes above.
    unsafe {
        gemm::gemm(
            column_count,
            entry_count,
            observation_count,
            products.as_mut_ptr().cast::<f32>(),
            column_count as isize,
            1,
            false,
            lanes.as_ptr().cast(),
            column_count as isize,
            1,
            values.as_ptr(),
            observation_count as isize,
            1,
            0.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

/// Multiplies a sparse tile by the contrasts in one flat loop over its values. A loop per entry
/// would have an unpredictable exit branch.
#[inline(always)]
fn multiply_sparse(
    values: &[SparseValue],
    (lanes, stride): (&[SimdLanes], usize),
    contrast_count: usize,
    products: &mut [SimdLanes],
) {
    for contrast in 0..contrast_count {
        let (mut entry_count, mut sum) = (0, SimdLanes::ZERO);
        for value in values {
            let is_first = value.observation / FIRST_VALUE_FLAG;
            let observation = (value.observation % FIRST_VALUE_FLAG) as usize;
            // `black_box` prevents the compiler from converting the mask back into a branch.
            let keep_mask = std::hint::black_box(is_first.wrapping_sub(1));
            entry_count += is_first as usize;
            sum = sum.map(
                #[inline(always)]
                |sum| f32::from_bits(sum.to_bits() & keep_mask),
            );
            sum += lanes[observation * stride + contrast] * value.value;
            products[(entry_count - 1) * contrast_count + contrast] = sum;
        }
    }
}

impl ResampleSource for ContrastSource<'_> {
    type Values = SimdLanes;
    type Workspace = ProductWorkspace;

    #[inline(always)]
    fn compute_z(entry: &MatrixEntry, r: &SimdLanes) -> SimdLanes {
        *r * entry.constant
    }

    fn resample_count(&self) -> usize {
        self.contrasts.len() / (self.contrast_count * self.matrix.observation_count)
    }

    fn contrast_count(&self) -> usize {
        self.contrast_count
    }

    fn tiles(&self) -> &[SpillableArray<MatrixEntry>] {
        &self.matrix.tiles
    }

    fn remote_shards(&self) -> Option<RemoteShards<'_>> {
        self.remote_shards
    }

    fn max_cached_batches(&self) -> usize {
        let tile_costs = self.matrix.values.iter().map(|values| match values {
            TileValues::Dense(values) => values.len() / 4,
            TileValues::Sparse(values) => values.len(),
        });
        let (cost, entry_count) = (tile_costs.sum::<usize>(), self.matrix.entry_count());
        match () {
            () if cost > 8 * entry_count => compute_max_batches_per_product(self.contrast_count),
            () if cost > 3 * entry_count || entry_count < 1 << 19 => 1,
            () => 0,
        }
    }

    fn fill_tile(
        &self,
        workspace: &mut ProductWorkspace,
        tile_index: usize,
        first_batch: usize,
        batches: &mut [&mut [SimdLanes]],
    ) -> Result<()> {
        let (observation_count, contrast_count) =
            (self.matrix.observation_count, self.contrast_count);
        let stride = batches.len() * contrast_count;
        let lanes =
            get_aligned_slice(&mut workspace.transposed_contrasts, observation_count * stride);
        if workspace.transposed_batches.replace((first_batch, batches.len()))
            != Some((first_batch, batches.len()))
        {
            self.transpose_contrasts(first_batch, lanes);
        }
        match (&self.matrix.values[tile_index], batches) {
            (TileValues::Dense(values), [batch]) => {
                multiply_dense(
                    values.read_all(&mut workspace.dense_values)?,
                    lanes,
                    observation_count,
                    batch,
                );
            }
            (TileValues::Dense(values), batches) => {
                let products = get_aligned_slice(
                    &mut workspace.products,
                    self.matrix.tiles[tile_index].len() * stride,
                );
                multiply_dense(
                    values.read_all(&mut workspace.dense_values)?,
                    lanes,
                    observation_count,
                    products,
                );
                vectorised!(for (batch_offset, batch) in batches.iter_mut().enumerate() {
                    for contrast in 0..contrast_count {
                        let column = products[batch_offset * contrast_count + contrast..]
                            .iter()
                            .step_by(stride);
                        for (output, product) in
                            batch[contrast..].iter_mut().step_by(contrast_count).zip(column)
                        {
                            *output = *product;
                        }
                    }
                });
            }
            (TileValues::Sparse(values), batches) => {
                let values = values.read_all(&mut workspace.sparse_values)?;
                for (batch_offset, batch) in batches.iter_mut().enumerate() {
                    vectorised!(multiply_sparse(
                        values,
                        (&lanes[batch_offset * contrast_count..], stride),
                        contrast_count,
                        batch
                    ));
                }
            }
        }
        Ok(())
    }
}
