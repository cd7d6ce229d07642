//! The numerical core of netcontrast. This crate has no dependency on Python.
//!
//! ```text
//! runtime    threads, cancellation, memory limit, spilling, SIMD dispatch
//! labels     vertex labels, label ids and vertex indices
//! store      sparse and dense edge storage, with one iteration interface
//! io         readers that load text, arrays and matrices into a store
//! linalg     Gram matrices, row sums, regression, Lanczos iteration
//! resample   test statistics for batches of permutations
//! edge_null  null distribution, resampling and holdout for independent edges
//! diff       the exact difference between two graphs, and its tables
//! descriptors  graph summaries that ignore vertex labels
//! monitor    drift scores and the state file
//! sample     random graph generation
//! ```
//!
//! No module depends on one that is listed after it.
//!
//! Results are independent of the thread count and of the order of input rows: every sum is either
//! over integers, or is evaluated in an order that the vertex labels determine.

mod bitwise;
pub mod descriptors;
pub mod diff;
pub mod edge_null;
mod error;
mod hash;
pub mod io;
pub mod labels;
pub mod limits;
pub mod linalg;
pub mod monitor;
pub mod resample;
mod runtime;
pub mod sample;
pub mod store;
#[cfg(test)]
mod testing;

pub use error::{Error, ErrorKind, Hint, InputError, Result};
pub use runtime::buffer::PageBuffer;
pub use runtime::spill::{SpillableArray, StorageFootprint};
pub use runtime::{ProgressCallback, Resources, Runtime, wire};
