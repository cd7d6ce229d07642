//! A large sparse matrix, its extreme eigenvectors, and the graphs' projections onto them.

mod build;
mod lanczos;
mod matrix;
mod projections;
mod real;

pub use build::GraphCombination;
pub use lanczos::{LanczosIteration, LinearOperator, start_lanczos};
pub use matrix::SparseMatrix;
pub use projections::GraphProjections;
