//! The times, graph ids and units of the rows of a batch.

use crate::error::bail;
use crate::io::label_array::LabelArray;
use crate::io::options::{ID_OPTIONS, ReadOptions, WindowOptions};
use crate::io::schema::values::is_missing;
use crate::io::windows::time::TimeValue;
use crate::labels::{Label, LabelInterner, PendingLabels};
use crate::{Hint, Result};
use std::ops::Range;

/// The key of a row whose time, graph id or unit is missing.
pub(super) const MISSING_KEY: i64 = i64::MIN;
/// Label ids have 31 bits.
const MISSING_ID: u32 = u32::MAX;

/// A borrowed column of graph ids or units.
pub struct IdArray<'a> {
    pub values: LabelArray<'a>,
    /// If present, `values` are indices into it.
    pub dictionary: Option<LabelArray<'a>>,
    /// Whether markers such as `NA` are missing values.
    pub is_numeric: bool,
}

#[inline(always)]
fn is_missing_label(label: Label, is_numeric: bool) -> bool {
    matches!(label, Label::Text(text) if is_missing(text, is_numeric))
}

impl IdArray<'_> {
    /// Returns the label id of each dictionary entry.
    pub(in crate::io) fn intern_dictionary(&self, interner: &LabelInterner) -> Result<Vec<u32>> {
        let Some(dictionary) = &self.dictionary else { return Ok(Vec::new()) };
        let mut label_ids = interner.intern_labels(dictionary.iter())?;
        for (label_id, label) in label_ids.iter_mut().zip(dictionary.iter()) {
            if is_missing_label(label, self.is_numeric) {
                *label_id = MISSING_ID;
            }
        }
        Ok(label_ids)
    }
}

#[derive(Default)]
struct IdBatch {
    label_ids: Vec<u32>,
    pending: PendingLabels,
}

impl IdBatch {
    #[inline(always)]
    fn encode_label(&mut self, label: Label, is_numeric: bool, row: usize) -> u32 {
        match is_missing_label(label, is_numeric) {
            true => MISSING_ID,
            false => self.pending.encode_or_enqueue(label, row),
        }
    }
}

/// Returns an error unless the rows that lack a value for `option` are to be dropped.
#[cold]
fn validate_missing_value(option: &str, options: &ReadOptions) -> Result<()> {
    if !options.drop_missing {
        bail!(
            Missing,
            [Hint::new("missing").with_value("'drop'").with_suffix("to skip such rows")],
            "every row must have a {option}; got an empty or missing {option} value"
        );
    }
    Ok(())
}

#[derive(Default)]
pub struct RowKeys {
    /// The window id of each row or, after `resolve_ids`, the label id of its graph id.
    pub(super) keys: Vec<i64>,
    ids: [IdBatch; 2],
    /// Whether a date without a UTC offset (index 0) and with one (index 1) has been seen.
    pub(super) seen_zoned: [bool; 2],
}

impl RowKeys {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.ids.iter().all(|ids| ids.label_ids.is_empty())
    }

    pub fn truncate(&mut self, row_count: usize) {
        self.keys.truncate(row_count);
        self.ids.iter_mut().for_each(|ids| ids.label_ids.truncate(row_count));
    }

    #[inline(always)]
    pub fn push_time(&mut self, time: TimeValue, options: &ReadOptions) -> Result<()> {
        let Some(WindowOptions { length, .. }) = options.windows else { return Ok(()) };
        if let TimeValue::Date { zoned, .. } = time {
            self.seen_zoned[usize::from(zoned)] = true;
        }
        self.keys.push(match length.compute_window_id(time)? {
            Some(window_id) => window_id.max(MISSING_KEY + 1),
            None => validate_missing_value("time", options).map(|()| MISSING_KEY)?,
        });
        Ok(())
    }

    /// Appends a value of the id column `ID_OPTIONS[role]`.
    #[inline(always)]
    pub fn push_id(
        &mut self,
        role: usize,
        label: Label,
        is_numeric: bool,
        options: &ReadOptions,
    ) -> Result<()> {
        let ids = &mut self.ids[role];
        let label_id = ids.encode_label(label, is_numeric, ids.label_ids.len());
        if label_id == MISSING_ID {
            validate_missing_value(ID_OPTIONS[role], options)?;
        }
        ids.label_ids.push(label_id);
        Ok(())
    }

    /// Sets the id column `ID_OPTIONS[role]` to `rows` of `array`. `dictionary_ids` is the result
    /// of [`IdArray::intern_dictionary`].
    pub(in crate::io) fn set_ids(
        &mut self,
        role: usize,
        (array, dictionary_ids): (&IdArray, &[u32]),
        rows: Range<usize>,
        options: &ReadOptions,
    ) -> Result<()> {
        let (ids, first_row) = (&mut self.ids[role], rows.start);
        let mut label_ids = std::mem::take(&mut ids.label_ids);
        label_ids.resize(rows.len(), 0);
        match array.dictionary {
            None => array.values.map_rows(rows, &mut label_ids, |label, index| {
                ids.encode_label(label, array.is_numeric, index)
            }),
            Some(_) => array.values.map_rows(rows, &mut label_ids, |label, _| match label {
                Label::Integer(index) => *dictionary_ids.get(index as usize).unwrap_or(&MISSING_ID),
                Label::Text(_) => MISSING_ID,
            }),
        }
        ids.label_ids = label_ids;
        if ids.label_ids.contains(&MISSING_ID) {
            let row = first_row + ids.label_ids.iter().take_while(|&&id| id != MISSING_ID).count();
            validate_missing_value(ID_OPTIONS[role], options)
                .map_err(|error| error.with_location(format!("row {row} (counting from 0)")))?;
        }
        Ok(())
    }

    /// Interns the ids, and derives the keys from them. Without graph ids, every key is 0.
    pub(super) fn resolve_ids(&mut self, interner: &LabelInterner) -> Result<()> {
        for IdBatch { label_ids, pending } in &mut self.ids {
            interner.resolve_pending_labels(pending, label_ids)?;
        }
        let [graph_ids, units] = self.ids.each_ref().map(|ids| &ids.label_ids);
        self.keys.extend(graph_ids.iter().map(|&label_id| i64::from(label_id)));
        self.keys.resize(self.keys.len().max(units.len()), 0);
        for label_ids in [graph_ids, units] {
            for (key, &label_id) in self.keys.iter_mut().zip(label_ids) {
                *key = if label_id == MISSING_ID { MISSING_KEY } else { *key };
            }
        }
        Ok(())
    }

    /// Returns the label id of each row's unit, or an empty slice without `unit=`.
    pub(super) fn get_units(&self) -> &[u32] {
        &self.ids[1].label_ids
    }
}
