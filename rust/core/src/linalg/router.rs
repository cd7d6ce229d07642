//! Routes per-pair contributions to *bands*, which are contiguous ranges of vertices.
//!
//! Pairs arrive in hash order, but row sums and matrices are indexed by vertex. Each thread
//! partitions a batch's items by band, then delivers each band's items under one lock. Each
//! per-vertex array therefore exists once, regardless of the thread count.

use super::view::StoreView;
use crate::runtime::buffer::{HUGE_PAGE_BYTES, PageBuffer};
use crate::runtime::simd::vectorised;
use crate::runtime::spill::{SpillArea, SpillableArray};
use crate::store::VertexIdMode;
use crate::{Result, Runtime};
use std::sync::Mutex;

pub struct BandRouter<T>(Vec<Vec<T>>);

impl<T: Copy> BandRouter<T> {
    /// Sends `item` if `condition` is true, without a branch that could be mispredicted.
    #[inline(always)]
    pub fn send_if(&mut self, band: usize, item: T, condition: bool) {
        let items = &mut self.0[band];
        let len = items.len();
        items.push(item);
        // SAFETY: the first `len + 1` items are initialised. `truncate` would compile to a branch.
        unsafe { items.set_len(len + usize::from(condition)) };
    }

    #[inline(always)]
    pub fn send(&mut self, band: usize, item: T) {
        self.0[band].push(item);
    }
}

/// The words routed to one band, in unspecified order.
#[derive(Default)]
pub(crate) struct BandBuffer {
    full_pages: Vec<SpillableArray<u64>>,
    open_page: PageBuffer<u64>,
    open_page_len: usize,
}

impl BandBuffer {
    fn append(&mut self, mut words: &[u64], page_len: usize, spill_area: &SpillArea) -> Result<()> {
        while !words.is_empty() {
            if self.open_page.is_empty() {
                self.open_page = PageBuffer::zeroed(page_len);
            }
            let (head, tail) = words.split_at(words.len().min(page_len - self.open_page_len));
            self.open_page[self.open_page_len..][..head.len()].copy_from_slice(head);
            self.open_page_len += head.len();
            words = tail;
            if self.open_page_len == page_len {
                self.full_pages.push(spill_area.store_prefix(&mut self.open_page, page_len)?);
                self.open_page_len = 0;
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.full_pages.iter().map(SpillableArray::len).sum::<usize>() + self.open_page_len
    }

    /// Calls `visit` on each page. Full pages contain an even number of words.
    pub fn for_each_page(&self, mut visit: impl FnMut(&[u64])) -> Result<()> {
        let mut read_buffer = PageBuffer::default();
        for page in &self.full_pages {
            visit(page.read_all(&mut read_buffer)?);
        }
        visit(&self.open_page[..self.open_page_len]);
        Ok(())
    }

    pub fn concatenate_pages(self, scratch: &mut PageBuffer<u64>) -> Result<&mut [u64]> {
        let (words, mut offset) = (scratch.resize_scratch(self.len()), 0);
        for page in &self.full_pages {
            page.copy_to(0, &mut words[offset..][..page.len()])?;
            offset += page.len();
        }
        words[offset..].copy_from_slice(&self.open_page[..self.open_page_len]);
        Ok(words)
    }
}

impl StoreView {
    /// Calls `emit` on every pair, and `receive` on the items that it sends to each of `bands`.
    pub(crate) fn route_to_bands<T: Send, B: Send, W: Send>(
        &self,
        runtime: &Runtime,
        bands: impl Iterator<Item = B>,
        create_workspace: impl Fn() -> W + Sync,
        emit: impl Fn(&mut W, &mut BandRouter<T>, u32, u32, &[u64], &[f64]) + Sync,
        receive: impl Fn(&mut B, &[T]) -> Result<()> + Sync,
    ) -> Result<Vec<B>> {
        let bands: Vec<_> = bands.map(Mutex::new).collect();
        let init = || (create_workspace(), BandRouter(bands.iter().map(|_| Vec::new()).collect()));
        self.fold_batches(runtime, VertexIdMode::VertexIndices, init, |(state, router), batch| {
            vectorised!(batch.for_each_pair_specialized(
                #[inline(always)]
                |low, high, mask, weights| emit(state, router, low, high, mask, weights)
            ));
            // The first pass skips bands that another thread has locked.
            for is_blocking in [false, true] {
                for (band, items) in
                    bands.iter().zip(&mut router.0).filter(|(_, items)| !items.is_empty())
                {
                    if let Some(mut band) =
                        if is_blocking { band.lock().ok() } else { band.try_lock().ok() }
                    {
                        receive(&mut band, items)?;
                        items.clear();
                    }
                }
            }
            Ok(())
        })?;
        Ok(bands.into_iter().map(|band| band.into_inner().unwrap()).collect())
    }

    /// Collects the words that `emit` sends to each band, spilling to disk if necessary.
    pub(crate) fn collect_by_band<W: Send>(
        &self,
        runtime: &Runtime,
        band_count: usize,
        create_workspace: impl Fn() -> W + Sync,
        emit: impl Fn(&mut W, &mut BandRouter<u64>, u32, u32, &[u64], &[f64]) + Sync,
    ) -> Result<Vec<BandBuffer>> {
        let page_len = (runtime.memory_budget() / 64).min(self.store.compute_max_pair_count())
            / band_count.max(1);
        let page_len = page_len.clamp(256, HUGE_PAGE_BYTES / 8).next_multiple_of(2);
        let spill_area = runtime.create_spill_area(4);
        let buffers = (0..band_count).map(|_| BandBuffer::default());
        self.route_to_bands(runtime, buffers, create_workspace, emit, |buffer, words| {
            buffer.append(words, page_len, &spill_area)
        })
    }
}
