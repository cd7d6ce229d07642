//! Matches the columns of a square matrix to its rows by label.

use super::names::normalize_name;
use super::values::{is_default_index, is_text};
use crate::error::{bail, quote_text};
use crate::labels::Label;
use crate::{Hint, Result};
use itertools::Itertools;
use std::collections::HashMap;

/// Returns the column index for each row, or `None` if `row_labels` is only a default index and
/// `column_labels` names the vertices.
///
/// Row labels 0 to n - 1 are ambiguous if the columns have the same labels in another order. The
/// symmetry and diagonal of the matrix from `load_entries` then decide. If they are inconclusive,
/// the rows are matched by label, or an error is returned if `index_may_be_default` is true.
pub fn align_columns(
    row_labels: &[String],
    column_labels: &[String],
    index_may_be_default: bool,
    load_entries: impl FnOnce() -> Option<Vec<f64>>,
) -> Result<Option<Vec<usize>>> {
    let dimension = row_labels.len();
    let column_indices: HashMap<_, _> =
        column_labels.iter().map(|name| Label::parse(name.as_bytes())).zip(0..).collect();
    let find_column = |row: &String| column_indices.get(&Label::parse(row.as_bytes())).copied();
    let is_default = |names: &[String]| is_default_index(names.iter().map(String::as_str));
    let has_text = |names: &[String]| names.iter().any(|name| is_text(name));
    let order = row_labels.iter().filter_map(find_column).collect_vec();
    if let Some(row) = row_labels.iter().find(|row| find_column(row).is_none()) {
        // R converts the label `4th-Ventricle` to the column name `X4th.Ventricle`.
        let has_mangled_names = row_labels.iter().zip(column_labels).all(|(row, column)| {
            is_text(column)
                && [normalize_name(row), normalize_name(&format!("X{row}"))]
                    .contains(&normalize_name(column))
        });
        if has_mangled_names
            || (order.is_empty() && is_default(column_labels) && has_text(row_labels))
        {
            return Ok(Some((0..dimension).collect()));
        }
        if order.is_empty() && is_default(row_labels) && has_text(column_labels) {
            return Ok(None);
        }
        let hint = Hint::new("bipartite")
            .with_value("True")
            .with_suffix("if rows and columns are different vertices");
        bail!(
            Ambiguous,
            [hint],
            "the row label {} does not match any column label",
            quote_text(row)
        );
    }
    if is_default(row_labels)
        && !has_text(row_labels)
        && !order.is_sorted()
        && let Some(entries) = load_entries()
    {
        let classify = |map_column: &dyn Fn(usize) -> usize| {
            let entry = |i: usize, j| {
                Some(entries[i * dimension + map_column(j)]).filter(|value| !value.is_nan())
            };
            let is_symmetric =
                (0..dimension).array_combinations().all(|[i, j]| entry(i, j) == entry(j, i));
            (is_symmetric, (0..dimension).all(|i| entry(i, i).is_none_or(|value| value == 0.0)))
        };
        match (classify(&|i| order[i]), classify(&|i| i)) {
            ((false, _), (true, _)) => return Ok(None),
            ((false, is_hollow_by_label), (_, is_hollow_by_position))
                if (is_hollow_by_position && !is_hollow_by_label)
                    || (index_may_be_default && is_hollow_by_position == is_hollow_by_label) =>
            {
                bail!(
                    Ambiguous,
                    [],
                    "the row labels could be a default index or vertex labels; use the same labels, in the same order, for rows and columns"
                )
            }
            _ => {}
        }
    }
    Ok(Some(order))
}
