//! Infers the endpoint columns of an edge list whose columns have no recognised names.

use super::columns::{EdgeListSample, MAX_CANDIDATE_COLUMNS};
use super::names::{is_index_name, is_non_vertex_name};
use super::overlap::{ColumnOverlap, RowSampler};
use super::values::{is_date, is_fraction, is_text, parse_integer};
use crate::error::{bail, quote_text};
use crate::io::{ReadOptions, WeightSelector};
use crate::{Hint, Result};
use itertools::Itertools;

/// Two columns whose labels have at least this Jaccard index contain one type of label.
const MIN_SAME_TYPE_JACCARD: f64 = 0.25;

fn is_successor(current: Option<i128>, next: Option<i128>) -> bool {
    current.is_some_and(|current| Some(current + 1) == next)
}

impl EdgeListSample<'_> {
    fn report_ambiguous_endpoints<T>(
        &self,
        reason: &str,
        suggested_columns: Option<[usize; 2]>,
    ) -> Result<T> {
        let hint = match suggested_columns {
            Some([from, to]) if from >= self.index_levels || !self.get_name(from).is_empty() => {
                let value = format!("({}, {})", self.format_column(from), self.format_column(to));
                Hint::new("columns").with_value(value).with_suffix("if those are the endpoints")
            }
            _ => Hint::new("columns").with_suffix("to select the endpoints"),
        };
        bail!(Ambiguous, [hint], "the table is not a square matrix, and {reason}")
    }

    fn is_row_counter(&self, column: usize) -> bool {
        let mut adjacent_pairs = self.iter_column(column).map(parse_integer).tuple_windows();
        self.rows.len() >= 3 && adjacent_pairs.all(|(current, next)| is_successor(current, next))
    }

    /// Returns whether most rows connect an integer to its successor, as in a path or cycle graph.
    fn is_path(&self, endpoint_columns: [usize; 2]) -> bool {
        let [from, to] = endpoint_columns.map(|column| self.iter_column(column).map(parse_integer));
        2 * from.zip(to).filter(|&(current, next)| is_successor(current, next)).count()
            > self.rows.len()
    }

    /// Returns whether the `unit` column is an endpoint, as in a log of users and items. `columns`
    /// are those that may be endpoints, in order.
    fn is_unit_endpoint(
        &self,
        unit: usize,
        columns: &[usize],
        options: &ReadOptions,
        sampler: &mut RowSampler,
    ) -> Result<bool> {
        let weight_column = match &options.weight {
            WeightSelector::Column(selector) => Some(self.resolve_column(selector)?),
            _ => None,
        };
        let may_be_endpoint = |&column: &usize| {
            let is_index = !self.names.is_empty() && is_index_name(self.get_name(column));
            column == unit
                || !(is_index
                    || Some(column) == weight_column
                    || is_non_vertex_name(self.get_name(column))
                    || self.iter_column(column).any(|field| is_fraction(field) || is_date(field)))
        };
        let candidates = columns.iter().copied().filter(may_be_endpoint).collect_vec();
        let mut others = candidates.iter().copied().filter(|&column| column != unit);
        let Some((first, second)) = others.next_tuple() else { return Ok(true) };
        if second < unit
            || ColumnOverlap::sample_columns(&[first, second], sampler)?.compute_overlap([0, 1]).1
                >= MIN_SAME_TYPE_JACCARD
        {
            return Ok(false);
        }
        let reason = format!("the unit column {} may be an endpoint", self.format_column(unit));
        self.report_ambiguous_endpoints(&reason, Some([unit.min(first), unit.max(first)]))
    }

    /// Returns an ambiguity error if two text columns are categories that repeat, and the first two
    /// of the integer `candidates` have more labels in common than those columns contain.
    fn validate_not_categories(
        &self,
        [first, second]: [usize; 2],
        candidates: &[usize],
        sampler: &mut RowSampler,
    ) -> Result<()> {
        let pair_count = self.iter_column(first).zip(self.iter_column(second)).unique().count();
        let is_integer =
            |&column: &usize| self.iter_column(column).all(|field| parse_integer(field).is_some());
        if 4 * pair_count <= 3 * self.rows.len()
            && let Some((from, to)) = candidates.iter().copied().filter(is_integer).next_tuple()
            && let overlap = ColumnOverlap::sample_columns(&[first, second, from, to], sampler)?
            && let (common_count, MIN_SAME_TYPE_JACCARD..) = overlap.compute_overlap([2, 3])
            && common_count > overlap.count_distinct(0) + overlap.count_distinct(1)
        {
            return self.report_ambiguous_endpoints(
                "its first two columns appear to be categories, while two integer columns have many labels in common",
                Some([from, to]),
            );
        }
        Ok(())
    }

    /// Returns the first two columns that are not an index, the time, the graph id or the unit, or
    /// an ambiguity error if the data suggest other endpoints.
    pub(super) fn infer_endpoint_columns(
        &self,
        options: &ReadOptions,
        [time_column, graph_id_column, unit_column]: [Option<usize>; 3],
        sampler: &mut RowSampler,
    ) -> Result<[usize; 2]> {
        let is_index_column = |&&column: &&usize| match self.names.is_empty() {
            true => self.iter_column(column).all(str::is_empty),
            false => {
                is_index_name(self.get_name(column)) || (self.index_levels == 1 && column == 0)
            }
        };
        let clock_column = (time_column.map(|column| column + 1))
            .filter(|&column| self.column_count > 3 && self.is_clock_column(column));
        let mut non_key_columns = (0..self.column_count)
            .filter(|&column| ![time_column, clock_column, graph_id_column].contains(&Some(column)))
            .collect_vec();
        if let Some(unit) = unit_column
            && !self.is_unit_endpoint(unit, &non_key_columns, options, sampler)?
        {
            non_key_columns.retain(|&column| column != unit);
        }
        let index_column_count = non_key_columns.iter().take_while(is_index_column).count();
        let skipped_count =
            if index_column_count + 2 <= non_key_columns.len() { index_column_count } else { 0 };
        let data_columns = &non_key_columns[skipped_count..];
        let endpoint_columns @ [first, second] = [data_columns[0], data_columns[1]];
        if let Some(field) = endpoint_columns
            .iter()
            .flat_map(|&column| self.iter_column(column))
            .find(|field| is_fraction(field))
        {
            return self.report_ambiguous_endpoints(
                &format!("the endpoint {} is a fraction, not a vertex label", quote_text(field)),
                None,
            );
        }
        if non_key_columns.len() == 2 || self.rows.is_empty() {
            return Ok(endpoint_columns);
        }
        let weight_column = match (&options.weight, data_columns) {
            (WeightSelector::Column(selector), _) => Some(self.resolve_column(selector)?),
            (WeightSelector::Required, &[_, _, last]) => Some(last),
            _ => None,
        };
        let has_non_vertex_role = |column: usize| {
            Some(column) == weight_column
                || (is_non_vertex_name(self.get_name(column)) && Some(column) != unit_column)
        };
        let may_contain_labels = |&column: &usize| {
            let is_row_number = column < first
                && self
                    .iter_column(column)
                    .map(parse_integer)
                    .is_sorted_by(|a, b| a.is_some() && a < b);
            let has_no_labels =
                self.iter_column(column).any(|field| is_fraction(field) || is_date(field))
                    || self.iter_column(column).all(str::is_empty);
            !(has_non_vertex_role(column) || is_row_number || has_no_labels)
        };
        let candidates = non_key_columns
            .iter()
            .take(MAX_CANDIDATE_COLUMNS)
            .copied()
            .filter(|column| !endpoint_columns.contains(column));
        let contains_text = |column: usize| self.iter_column(column).any(is_text);
        let contains_digits =
            |column: usize| self.iter_column(column).any(|field| field.contains(char::is_numeric));
        // Numbers after two text columns are measurements, unless those columns could be a record
        // id and a category.
        let has_text_endpoints = contains_text(first)
            && contains_text(second)
            && (contains_digits(second)
                || !contains_digits(first)
                || !self.iter_column(first).all_unique());
        let mut candidates = candidates.filter(may_contain_labels).collect_vec();
        if has_text_endpoints {
            self.validate_not_categories(endpoint_columns, &candidates, sampler)?;
            candidates.retain(|&column| contains_text(column));
        }
        let may_pair_with_second = |&candidate: &usize| {
            contains_text(candidate) == contains_text(second)
                && !self.iter_column(candidate).all_equal()
                && (!self.is_path(endpoint_columns) || self.is_path([second, candidate]))
        };
        let first_is_row_counter = self.is_row_counter(first)
            && (candidates.iter().any(may_pair_with_second)
                || self.iter_column(first).eq(self.iter_column(second)));
        for (column, other_column) in [(first, second), (second, first)] {
            if (has_non_vertex_role(column)
                || first_is_row_counter
                || self.is_time_column(column, other_column))
                && (data_columns.len() > 2 || !candidates.is_empty())
            {
                let sole_candidate = candidates
                    .iter()
                    .exactly_one()
                    .ok()
                    .filter(|_| may_contain_labels(&other_column));
                let reason = format!(
                    "column {} appears to contain times, weights or row numbers, not vertex labels",
                    self.format_column(column)
                );
                return self.report_ambiguous_endpoints(
                    &reason,
                    sole_candidate.map(|&candidate| {
                        [other_column.min(candidate), other_column.max(candidate)]
                    }),
                );
            }
        }
        if candidates.is_empty() || (options.bipartite && !self.names.is_empty()) {
            return Ok(endpoint_columns);
        }
        let columns = [&endpoint_columns[..], &candidates].concat();
        let overlap = ColumnOverlap::measure_columns(&columns, sampler)?;
        let is_text_column = |index: &usize| contains_text(columns[*index]);
        let similar_columns = (2..columns.len())
            .filter(|&index| overlap.compute_overlap([1, index]).1 >= 0.6)
            .collect_vec();
        let has_more_labels = |index: &usize| {
            self.names.is_empty() || overlap.count_distinct(*index) > overlap.count_distinct(1)
        };
        let are_disjoint = overlap.compute_overlap([0, 1]).0 == 0 && overlap.row_count > 1;
        if similar_columns.len() > 2
            || (overlap.row_count >= 8
                && (similar_columns.len() == 2 || similar_columns.iter().any(is_text_column)))
        {
            self.report_ambiguous_endpoints("more than two columns contain the same labels", None)
        } else if let Some([from, to]) =
            overlap.better_pair.map(|pair| pair.map(|index| columns[index]))
            && !options.bipartite
        {
            let suggested_columns = [from.min(to), from.max(to)];
            self.report_ambiguous_endpoints(
                "another pair of columns has more labels in common than the first two",
                Some(suggested_columns),
            )
        } else if are_disjoint
            && (2..columns.len()).filter(is_text_column).any(|index| has_more_labels(&index))
        {
            self.report_ambiguous_endpoints(
                "its first two columns have no label in common, while another column also contains text",
                None,
            )
        } else {
            Ok(endpoint_columns)
        }
    }
}
