//! Detects columns of times, so that they are not taken for endpoints or weights, or ignored.

use super::columns::EdgeListSample;
use super::values::{is_date, is_missing, is_time_of_day, parse_integer, parse_number};
use crate::error::{bail, quote_text};
use crate::io::ReadOptions;
use crate::io::windows::time::{MICROS_PER_DAY, TimeValue, infer_unix_time_unit};
use crate::{Error, ErrorKind, Hint, Result};

impl EdgeListSample<'_> {
    /// Returns whether `column` has values, and all that are not missing satisfy `predicate`.
    fn contains_only(&self, column: usize, predicate: impl Fn(&str) -> bool) -> bool {
        let mut fields = self.iter_column(column).filter(|field| !is_missing(field, true));
        fields.clone().next().is_some() && fields.all(predicate)
    }

    /// Returns whether `column` contains times and `other_column` does not, or both contain dates.
    pub(super) fn is_time_column(&self, column: usize, other_column: usize) -> bool {
        // Times in finer units than milliseconds are indistinguishable from 64-bit ids.
        let is_timestamp = |value: i128| {
            infer_unix_time_unit(value as f64)
                .is_some_and(|(ticks_per_second, _)| ticks_per_second <= 1e3)
        };
        let is_time =
            |field: &str| is_date(field) || parse_integer(field).is_some_and(is_timestamp);
        (self.iter_column(column).all(is_time) && !self.iter_column(other_column).any(is_time))
            || self.iter_column(column).chain(self.iter_column(other_column)).all(is_date)
    }

    pub(super) fn is_clock_column(&self, column: usize) -> bool {
        self.contains_only(column, is_time_of_day)
    }

    /// Returns an ambiguity error if the unnamed `column`, which would be the weight, contains times.
    pub(super) fn validate_implicit_weights(
        &self,
        column: usize,
        sums_duplicates: bool,
    ) -> Result<()> {
        let is_time = |number: f64| {
            infer_unix_time_unit(number).is_some()
                || TimeValue::Float(number).decode_date().is_some()
        };
        if !self.contains_only(column, |field| parse_number(field).is_some_and(is_time)) {
            return Ok(());
        }
        let make_hint = |value, suffix| Hint::new("weight").with_value(value).with_suffix(suffix);
        let mut hints =
            Vec::from_iter(sums_duplicates.then(|| make_hint("False", "to count rows")));
        hints.push(make_hint("True", "if they are weights"));
        let message = format!(
            "edge weights are required, but the values in column {}, such as {}, appear to be times",
            self.format_column(column),
            quote_text(self.iter_column(column).next().unwrap_or_default())
        );
        Err(Error::input(ErrorKind::Ambiguous, hints, message))
    }

    /// Returns an error if the windows depend on the time of day, which is not in `time_column` but
    /// in another column.
    pub(super) fn validate_time_of_day(
        &self,
        time_column: usize,
        endpoint_columns: [usize; 2],
        options: &ReadOptions,
    ) -> Result<()> {
        let is_midnight = |field: &str| {
            TimeValue::parse(field.as_bytes(), options.time_format.as_deref()).is_ok_and(|time| {
                matches!(time.decode_date().unwrap_or(time), TimeValue::Date { micros, .. } if micros % MICROS_PER_DAY == 0)
            })
        };
        // If the first rows of a sorted log are at midnight, a column of clock times agrees.
        let is_clock_ignored = |&column: &usize| {
            !endpoint_columns.contains(&column)
                && self.is_clock_column(column)
                && !(self.contains_only(time_column, |field| field.contains(':'))
                    && self.contains_only(column, |field| field.starts_with("00:")))
        };
        if options.windows.as_ref().is_some_and(|windows| windows.length.splits_days())
            && let Some(column) = (0..self.column_count).find(is_clock_ignored)
            && self.contains_only(time_column, is_midnight)
        {
            bail!(
                Ambiguous,
                [Hint::new("every").with_value("'1d'").with_suffix("to use only the dates")],
                "the windows require a time of day, but the time column {} has only dates, and times such as {} are in column {}; join the two columns, with a T between the date and the time",
                self.format_column(time_column),
                quote_text(self.iter_column(column).next().unwrap_or_default()),
                self.format_column(column)
            );
        }
        Ok(())
    }
}
