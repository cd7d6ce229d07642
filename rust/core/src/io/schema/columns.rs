//! Infers which columns of an edge list contain the endpoints, the weight and the keys.

use super::names::{find_named_endpoints, is_index_name, is_non_vertex_name, is_weight_name};
use super::overlap::RowSampler;
use super::values::{is_default_index, is_numeric_column, parse_integer, parse_number};
use crate::error::{bail, quote_text};
use crate::io::options::ID_OPTIONS;
use crate::io::{ColumnSelector, DuplicatePolicy, ReadOptions, WeightSelector};
use crate::{Hint, Result};
use itertools::Itertools;

/// The number of leading columns that are searched for endpoints without recognised names.
pub(super) const MAX_CANDIDATE_COLUMNS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeightColumn {
    None,
    Index(usize),
    /// A column that is not used as a weight. A zero in it is an ambiguity error, because the zero
    /// could denote an absent edge.
    PossibleWeight(usize),
}

#[derive(Clone, Debug)]
pub struct EdgeListSchema {
    pub endpoint_columns: [usize; 2],
    /// Whether the sampled labels of each endpoint column are numbers. In a numeric column, `NA` is
    /// a missing value and not a label.
    pub has_numeric_labels: [bool; 2],
    pub weight_column: WeightColumn,
    pub time_column: Option<usize>,
    /// The columns of the graph ids and of the units.
    pub id_columns: [Option<usize>; 2],
    pub has_numeric_ids: [bool; 2],
    /// The display names of the numeric columns that are not used.
    pub unused_columns: Vec<String>,
    pub description: String,
}

/// The first rows of an edge list. `names` is empty if there is no header.
pub struct EdgeListSample<'a> {
    pub names: &'a [String],
    pub rows: &'a [Vec<String>],
    pub column_count: usize,
    /// The number of leading columns that are a data frame's index. User-specified column positions
    /// exclude them.
    pub index_levels: usize,
}

impl EdgeListSample<'_> {
    pub(super) fn iter_column(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows.iter().map(move |row| row.get(column).map_or("", String::as_str))
    }

    pub(super) fn get_name(&self, column: usize) -> &str {
        self.names.get(column).map_or("", String::as_str)
    }

    pub(super) fn format_column(&self, column: usize) -> String {
        match self.get_name(column) {
            "" => column.saturating_sub(self.index_levels).to_string(),
            name => quote_text(name),
        }
    }

    pub fn resolve_column(&self, selector: &ColumnSelector) -> Result<usize> {
        let (names, column_count) = (|| self.names.iter(), self.column_count - self.index_levels);
        match selector {
            ColumnSelector::Index(index) if *index < column_count => Ok(self.index_levels + index),
            ColumnSelector::Index(index) => {
                bail!(
                    "column index {index} (counting from 0) is out of range for a table with {column_count} columns"
                )
            }
            ColumnSelector::Name(requested) => match (names().position(|name| name == requested))
                .or_else(|| names().position(|name| name.eq_ignore_ascii_case(requested)))
            {
                Some(index) => Ok(index),
                None if self.names.is_empty() => {
                    bail!("no column is named {}: the table has no header", quote_text(requested))
                }
                None => bail!(
                    "no column is named {}; the columns are {}",
                    quote_text(requested),
                    names().take(MAX_CANDIDATE_COLUMNS).map(quote_text).join(", ")
                ),
            },
        }
    }

    /// Returns whether the rows contain at least half of all pairs of their labels, as a melted
    /// matrix does.
    fn is_melted_matrix(&self, endpoint_columns: [usize; 2]) -> bool {
        let [from_count, to_count] =
            endpoint_columns.map(|column| self.iter_column(column).unique().count());
        let pair_count = self
            .iter_column(endpoint_columns[0])
            .zip(self.iter_column(endpoint_columns[1]))
            .unique()
            .count();
        pair_count >= 6 && 2 * pair_count >= from_count * to_count
    }

    fn infer_weight_column(
        &self,
        options: &ReadOptions,
        endpoint_columns: [usize; 2],
        key_columns: [Option<usize>; 3],
    ) -> Result<WeightColumn> {
        let named_column = (0..self.names.len()).find(|column| {
            is_weight_name(self.get_name(*column)) && !endpoint_columns.contains(column)
        });
        let next_column = (endpoint_columns[0].max(endpoint_columns[1]) + 1..self.column_count)
            .find(|&column| !key_columns.contains(&Some(column)));
        // The default name of the third column is `2` in pandas and `V3` in R.
        let has_default_name = |column| {
            is_default_index((column - 2..=column).map(|column| self.get_name(column)))
                || parse_integer(self.get_name(column)).is_some()
        };
        let unnamed_column = next_column
            .filter(|&column| self.get_name(column).is_empty() || has_default_name(column));
        let melted_column = next_column.filter(|&column| {
            let is_last_value_column =
                self.column_count == column + 1 && !is_non_vertex_name(self.get_name(column));
            is_last_value_column
                && self.iter_column(column).all(|field| parse_number(field).is_some())
                && self.is_melted_matrix(endpoint_columns)
        });
        let sums_duplicates = options.repeats == Some(DuplicatePolicy::Sum);
        Ok(match (&options.weight, named_column, next_column, unnamed_column) {
            (WeightSelector::Ignored, ..) => WeightColumn::None,
            (WeightSelector::Column(selector), ..) => match self.resolve_column(selector)? {
                column if endpoint_columns.contains(&column) => bail!(
                    "the weight column must differ from the endpoint columns; got column {}",
                    self.format_column(column)
                ),
                column => WeightColumn::Index(column),
            },
            (_, Some(column), ..) | (WeightSelector::Required, _, Some(column), _) => {
                WeightColumn::Index(column)
            }
            (WeightSelector::Auto, _, _, Some(column)) if options.needs_weights() => {
                self.validate_implicit_weights(column, sums_duplicates)?;
                WeightColumn::Index(column)
            }
            (WeightSelector::Auto, ..) if !options.needs_weights() || sums_duplicates => {
                unnamed_column
                    .or(melted_column)
                    .map_or(WeightColumn::None, WeightColumn::PossibleWeight)
            }
            _ => bail!(
                Missing,
                [Hint::new("weight").with_suffix("to select a column")],
                "edge weights are required, but no column is named weight"
            ),
        })
    }

    pub fn infer_schema(
        &self,
        options: &ReadOptions,
        sampler: &mut RowSampler,
    ) -> Result<EdgeListSchema> {
        let resolve = |selector: Option<&ColumnSelector>| {
            selector.map(|selector| self.resolve_column(selector)).transpose()
        };
        let key_columns @ [time_column, graph_id_column, unit_column] = [
            resolve(options.windows.as_ref().map(|windows| &windows.column))?,
            resolve(options.id_columns[0].as_ref())?,
            resolve(options.id_columns[1].as_ref())?,
        ];
        let endpoint_columns = match (&options.columns, find_named_endpoints(self.names, true)) {
            _ if self.column_count < 2 => {
                bail!("an edge list requires at least 2 columns; got {}", self.column_count)
            }
            _ if self.column_count < 3 && time_column.or(graph_id_column).is_some() => bail!(
                "an edge list with a {} column requires at least 3 columns; got {}",
                options.get_partition_option().unwrap_or_default(),
                self.column_count
            ),
            (Some([from, to]), _) => [self.resolve_column(from)?, self.resolve_column(to)?],
            (None, Some(endpoint_columns)) => endpoint_columns,
            (None, None) => self.infer_endpoint_columns(options, key_columns, sampler)?,
        };
        if endpoint_columns[0] == endpoint_columns[1] {
            bail!(
                "the endpoint columns must differ; got column {} for both",
                self.format_column(endpoint_columns[0])
            );
        }
        if let Some(column) = time_column {
            self.validate_time_of_day(column, endpoint_columns, options)?;
        }
        let weight_column = self.infer_weight_column(options, endpoint_columns, key_columns)?;
        let mut description = format!(
            "columns {} and {}",
            self.format_column(endpoint_columns[0]),
            self.format_column(endpoint_columns[1])
        );
        if let WeightColumn::Index(column) = weight_column {
            description += &format!(", weight {}", self.format_column(column));
        }
        for (option, column) in ["time"].into_iter().chain(ID_OPTIONS).zip(key_columns) {
            let Some(column) = column else { continue };
            let (has_other_role, other_role) = match option {
                "unit" => (graph_id_column == Some(column), "graph_id"),
                _ => (endpoint_columns.contains(&column), "endpoint"),
            };
            if has_other_role || weight_column == WeightColumn::Index(column) {
                bail!(
                    "the {option} column must differ from the {other_role} and weight columns; got column {}",
                    self.format_column(column)
                );
            }
            description += &format!(", {option} {}", self.format_column(column));
        }
        let is_unused = |&column: &usize| {
            let is_leading_index = column < endpoint_columns[0]
                && !self.names.is_empty()
                && is_index_name(self.get_name(column));
            !(endpoint_columns.contains(&column)
                || weight_column == WeightColumn::Index(column)
                || key_columns.contains(&Some(column))
                || is_leading_index)
                && is_numeric_column(self.iter_column(column))
        };
        let unused_columns = (0..self.column_count)
            .filter(is_unused)
            .map(|column| self.format_column(column))
            .collect();
        let is_numeric = |column| is_numeric_column(self.iter_column(column));
        let id_columns = [graph_id_column, unit_column];
        Ok(EdgeListSchema {
            endpoint_columns,
            has_numeric_labels: endpoint_columns.map(is_numeric),
            id_columns,
            has_numeric_ids: id_columns.map(|column| column.is_some_and(is_numeric)),
            weight_column,
            time_column,
            unused_columns,
            description,
        })
    }
}
