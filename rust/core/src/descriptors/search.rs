//! 64 simultaneous breadth-first searches, with one bit per search in each vertex's masks.

use super::graph::Adjacency;
use super::scheduler::Scheduler;
use crate::{PageBuffer, Result};

pub(super) const SEARCH_COUNT: usize = 64;

pub(super) struct MultiSourceSearch<'a> {
    adjacency: &'a Adjacency,
    /// For each vertex: the searches that have visited it, and those that reach it next.
    masks: PageBuffer<[u64; 2]>,
    /// The first `queue_len` entries are the vertices with a nonzero next mask.
    queue: Vec<u32>,
    queue_len: usize,
    visited: Vec<u32>,
    /// The vertices of the current level, each with the searches that first visit it there.
    pub frontier: Vec<(u32, u64)>,
}

impl<'a> MultiSourceSearch<'a> {
    pub fn new(adjacency: &'a Adjacency) -> Self {
        Self {
            adjacency,
            masks: PageBuffer::zeroed(adjacency.row_count()),
            queue: vec![0; adjacency.row_count() + 1],
            queue_len: 0,
            visited: Vec::new(),
            frontier: Vec::new(),
        }
    }

    pub fn reset(&mut self) {
        self.visited.drain(..).for_each(|vertex| self.masks[vertex as usize] = [0, 0]);
    }

    /// Returns the searches that have visited `vertex`.
    pub fn get_visitors(&self, vertex: u32) -> u64 {
        self.masks[vertex as usize][0]
    }

    /// Adds `vertices` to the next level of those `searches` that have not visited them.
    #[inline(always)]
    pub fn enqueue(&mut self, vertices: &[u32], searches: u64) {
        let (masks, queue, mut queue_len) =
            (&mut self.masks[..], &mut self.queue[..], self.queue_len);
        for &vertex in vertices {
            let [visitors, next] = &mut masks[vertex as usize];
            let new_searches = searches & !*visitors;
            // A branch here would be unpredictable.
            queue[queue_len] = vertex;
            queue_len += usize::from((new_searches != 0) & (*next == 0));
            *next |= new_searches;
        }
        self.queue_len = queue_len;
    }

    /// Makes the enqueued vertices the frontier.
    pub fn finish_level(&mut self) {
        let (masks, queue_len) = (&mut self.masks[..], std::mem::take(&mut self.queue_len));
        self.frontier.clear();
        let vertex_count = masks.len();
        let visit = |vertex: u32| {
            let [visitors, next] = &mut masks[vertex as usize];
            if *next != 0 {
                if *visitors == 0 {
                    self.visited.push(vertex);
                }
                *visitors |= *next;
                self.frontier.push((vertex, std::mem::take(next)));
            }
        };
        // A large frontier in index order reads the adjacency lists sequentially.
        if vertex_count > 1 << 14 && queue_len > vertex_count / 16 {
            (0..vertex_count as u32).for_each(visit);
        } else {
            self.queue[..queue_len].iter().copied().for_each(visit);
        }
    }

    /// Advances the `active` searches by one level.
    pub fn advance(&mut self, scheduler: Scheduler, active: u64) -> Result<()> {
        for index in 0..self.frontier.len() {
            scheduler.poll(index)?;
            let (vertex, searches) = self.frontier[index];
            if searches & active != 0 {
                self.enqueue(self.adjacency.get_neighbors(vertex as usize), searches & active);
            }
        }
        self.finish_level();
        scheduler.runtime.check_cancelled()
    }
}
