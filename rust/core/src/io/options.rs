//! User options that control how input is read.

use super::windows::length::WindowLength;
use crate::error::bail;
pub use crate::store::{DuplicatePolicy, TransformFunction};
use crate::{Hint, Result};

/// The options that select the id columns, in the order of every array of two id columns.
pub const ID_OPTIONS: [&str; 2] = ["graph_id", "unit"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputFormat {
    EdgeList,
    Matrix,
}

#[derive(Clone, Debug)]
pub enum ColumnSelector {
    Index(usize),
    Name(String),
}

#[derive(Clone, Debug, Default)]
pub enum WeightSelector {
    /// Use the column named "weight", if there is one.
    #[default]
    Auto,
    Ignored,
    /// Use the column named "weight", or otherwise the column after the endpoints.
    Required,
    Column(ColumnSelector),
}

/// The values of `time=` and `every=`.
#[derive(Clone, Debug)]
pub struct WindowOptions {
    pub column: ColumnSelector,
    pub length: WindowLength,
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub directed: Option<bool>,
    pub format: Option<InputFormat>,
    pub header: Option<bool>,
    pub columns: Option<[ColumnSelector; 2]>,
    pub weight: WeightSelector,
    pub threshold: Option<f64>,
    pub density: Option<f64>,
    pub transform: Option<TransformFunction>,
    pub repeats: Option<DuplicatePolicy>,
    /// Whether `missing="drop"` was passed.
    pub drop_missing: bool,
    pub bipartite: bool,
    pub windows: Option<WindowOptions>,
    /// The values of `graph_id=` and `unit=`.
    pub id_columns: [Option<ColumnSelector>; 2],
    /// The `strptime` format of the time column.
    pub time_format: Option<String>,
    /// Whether the graphs form a monitored series, in which a very small square table is a short
    /// edge list and not a matrix.
    pub is_series: bool,
    /// The value of `vertices=`, if it is a count.
    pub vertex_count: Option<u64>,
}

impl ReadOptions {
    /// Returns the name of the first option that splits a table into graphs.
    pub(super) fn get_partition_option(&self) -> Option<&'static str> {
        let id_option = self.id_columns.iter().position(Option::is_some);
        self.windows.as_ref().map(|_| "time").or(id_option.map(|role| ID_OPTIONS[role]))
    }

    /// Returns whether `threshold` or `density` is set.
    pub(super) fn has_edge_filter(&self) -> bool {
        self.threshold.is_some() || self.density.is_some()
    }

    pub(super) fn ignores_weights(&self) -> bool {
        matches!(self.weight, WeightSelector::Ignored)
    }

    /// Returns whether any option requires edge weights.
    pub(super) fn needs_weights(&self) -> bool {
        self.has_edge_filter()
            || self.transform.is_some_and(|transform| transform != TransformFunction::Binary)
            || self.repeats == Some(DuplicatePolicy::Max)
    }

    /// Returns whether an edge without a weight is an error instead of having weight 1.
    pub(super) fn requires_explicit_weights(&self) -> bool {
        self.has_edge_filter() || !matches!(self.weight, WeightSelector::Auto)
    }

    /// Returns the edge weight for a matrix `entry`, or NaN if `entry` is not finite.
    pub(super) fn convert_entry_to_weight(&self, entry: f64) -> f64 {
        match entry.is_finite() {
            true if self.ignores_weights() => f64::from(entry != 0.0),
            true => entry,
            false => f64::NAN,
        }
    }

    /// Returns a finite `weight` unchanged. A non-finite one becomes NaN if `drop_missing` is set,
    /// and is otherwise an error.
    #[inline(always)]
    pub(super) fn validate_weight(&self, weight: f64) -> Result<f64> {
        match weight.is_finite() {
            true => Ok(weight),
            false if self.drop_missing => Ok(f64::NAN),
            false => bail!(
                Missing,
                [Hint::new("missing")
                    .with_value("\"drop\"")
                    .with_suffix("to exclude the pair from every graph")],
                "weights must be finite numbers; got an empty, NA, NaN or infinite value"
            ),
        }
    }
}
