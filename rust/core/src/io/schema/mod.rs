//! Schema inference for tables.
//!
//! Text files, data frames, arrays and Parquet files all pass their first rows here as text.
//! `shape` detects whether the table is a matrix, and `columns` infers the column roles of an edge
//! list.

mod align;
mod columns;
mod endpoints;
mod errors;
pub mod names;
mod overlap;
mod shape;
mod times;
pub mod values;

pub use align::align_columns;
pub use columns::{EdgeListSample, EdgeListSchema, WeightColumn};
pub(super) use errors::make_ambiguous_flag_error;
pub use errors::make_ambiguous_zero_error;
pub use overlap::RowSampler;
pub use shape::{HeaderPresence, PREVIEW_SIZE, TableShape, make_not_square_error};
