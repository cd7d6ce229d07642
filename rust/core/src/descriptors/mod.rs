//! Graph descriptors: summaries of a simple undirected graph that ignore its vertex labels.
//!
//! Floating-point sums follow the order of the vertices by degree, with ties in label order. They
//! are therefore independent of the thread count and the row order, and relabelling changes them
//! only by rounding.

mod batches;
mod connectivity;
mod cores;
mod cycles;
mod degrees;
mod distances;
mod families;
mod graph;
mod jackknife;
mod sampling;
mod scheduler;
mod search;
mod triangles;
mod walks;

pub use batches::GraphSize;
pub use families::{compute_descriptors, compute_jackknives};
pub use graph::NamedValues;
pub use jackknife::Jackknife;
