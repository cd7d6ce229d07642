//! Splits a table into graphs by a key: the time window, the graph id or the bucket of a unit.
//!
//! Readers record a key for each row. Rows may arrive in any order, so the graph index of a key is
//! unknown until the end. Rows are therefore buffered by key and then stored one graph at a time,
//! as if each graph were a separate file.

pub mod buffer;
pub mod keys;
mod row_counts;
mod split;
pub mod summary;
mod units;
