//! The exact difference between two graphs of a store, and its export as tables.
//!
//! If edges have types, each side of the diff consists of one stored graph per type.

mod changes;
mod csv;
mod labels;
mod rows;

pub use changes::{CHANGE_COUNT, Change, EdgeDiff};
pub use csv::{CsvColumn, FORMULA_PREFIXES, format_csv_rows};
pub use labels::{LabelValues, TextColumn, export_labels};
pub use rows::{EdgeRows, sort_rows};
