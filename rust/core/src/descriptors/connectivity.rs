//! Connected components and bridges, from one depth-first search.

use super::graph::Adjacency;
use super::scheduler::Scheduler;
use crate::Result;

pub(super) struct Connectivity {
    /// The number of components that have an edge.
    pub component_count: usize,
    pub bridge_count: usize,
    /// Each vertex's parent in the search tree if the edge to it is a bridge, or else `u32::MAX`.
    bridge_parents: Vec<u32>,
}

struct StackFrame {
    vertex: u32,
    next_neighbor_index: u32,
    /// The earliest discovery time that the subtree reaches without the edge to its parent.
    low_time: u32,
}

impl Connectivity {
    pub fn compute(scheduler: Scheduler, adjacency: &Adjacency) -> Result<Self> {
        let vertex_count = adjacency.row_count();
        let mut result = Self {
            component_count: 0,
            bridge_count: 0,
            bridge_parents: vec![u32::MAX; vertex_count],
        };
        // Discovery times start at 1.
        let (mut times, mut time, mut stack) = (vec![0; vertex_count], 0, Vec::<StackFrame>::new());
        for root in 0..vertex_count as u32 {
            let mut discovered = (times[root as usize] == 0).then_some(root);
            result.component_count += usize::from(discovered.is_some());
            loop {
                if let Some(vertex) = discovered.take() {
                    time += 1;
                    scheduler.poll(time as usize)?;
                    times[vertex as usize] = time;
                    stack.push(StackFrame { vertex, next_neighbor_index: 0, low_time: time });
                }
                let Some((frame, ancestors)) = stack.split_last_mut() else { break };
                let parent_vertex = ancestors.last().map(|parent| parent.vertex);
                let neighbors = adjacency.get_neighbors(frame.vertex as usize);
                for &neighbor in &neighbors[frame.next_neighbor_index as usize..] {
                    frame.next_neighbor_index += 1;
                    if times[neighbor as usize] == 0 {
                        discovered = Some(neighbor);
                        break;
                    } else if Some(neighbor) != parent_vertex {
                        frame.low_time = frame.low_time.min(times[neighbor as usize]);
                    }
                }
                if discovered.is_some() {
                    continue;
                }
                if let Some(parent) = ancestors.last_mut() {
                    parent.low_time = parent.low_time.min(frame.low_time);
                    if frame.low_time > times[parent.vertex as usize] {
                        result.bridge_parents[frame.vertex as usize] = parent.vertex;
                        result.bridge_count += 1;
                    }
                }
                stack.pop();
            }
        }
        Ok(result)
    }

    pub fn is_bridge(&self, first: usize, second: usize) -> bool {
        self.bridge_parents[first] as usize == second
            || self.bridge_parents[second] as usize == first
    }
}
