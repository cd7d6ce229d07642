//! Reads graphs from text, arrays and matrices into runs, bitmaps or packed triangular matrices.

mod arrays;
mod dense;
mod dense_candidate;
mod density;
mod entries;
mod finish;
mod inputs;
mod label_array;
mod loader;
mod matrix;
mod matrix_source;
mod metadata;
mod numbers;
mod options;
mod partition;
mod ranges;
pub mod schema;
mod sink;
mod sparse_symmetry;
mod store_builder;
mod symmetry;
#[cfg(test)]
mod tests;
mod text;
mod weights;
mod windows;
mod worker;

pub use arrays::EdgeArrays;
pub use inputs::{GraphInput, InputSource};
pub use label_array::{LabelArray, StringArray};
pub use loader::Loader;
pub use matrix_source::{MatrixSource, MatrixStorage};
pub use metadata::{Directedness, LoadMetadata, ReadStatistics};
pub use numbers::{IndexArray, NumericArray};
pub use options::{
    ColumnSelector, DuplicatePolicy, InputFormat, ReadOptions, TransformFunction, WeightSelector,
    WindowOptions,
};
pub use partition::keys::IdArray;
pub use text::{MetadataTable, read_metadata_table};
pub use windows::length::WindowLength;
pub use windows::time::TimeColumn;
