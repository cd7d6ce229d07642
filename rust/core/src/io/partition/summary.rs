//! The keys of the graphs into which tables were split.

use crate::error::bail;
use crate::labels::Label;
use crate::limits::MAX_GRAPHS;
use crate::{Hint, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

/// Describes how tables were split into graphs. It is empty if they were not.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PartitionSummary {
    /// For each table, the start of each window or each graph id, in graph order.
    pub keys: Vec<Vec<String>>,
    /// With `unit=`, the number of units in every bucket.
    pub bucket_size: usize,
    /// With `unit=`, one element per key of all tables.
    pub arms: Vec<ArmSummary>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ArmSummary {
    /// The number of units, including those that are in no bucket.
    pub unit_count: usize,
    pub bucket_count: usize,
    /// The number of rows of the units that are in no bucket.
    pub excluded_row_count: u64,
}

/// Sorts numbers by value, before any text.
pub(super) fn compare_graph_ids(first: &str, second: &str) -> Ordering {
    let [first_value, second_value] = [first, second]
        .map(|id| id.parse().ok().filter(|value: &f64| value.is_finite()).unwrap_or(f64::INFINITY));
    (first_value.total_cmp(&second_value))
        .then_with(|| Label::parse(first.as_bytes()).cmp(&Label::parse(second.as_bytes())))
}

impl PartitionSummary {
    /// Returns the union of the graph ids of separately read `parts`.
    pub(in crate::io) fn merge(parts: &[&Self]) -> Result<Self> {
        let table_count = parts.first().map_or(0, |part| part.keys.len());
        let keys = (0..table_count).map(|table_index| {
            let ids = parts.iter().flat_map(|part| &part.keys[table_index]).unique();
            ids.cloned().sorted_by(|a, b| compare_graph_ids(a, b)).collect_vec()
        });
        let merged = Self { keys: keys.collect(), ..Self::default() };
        validate_graph_id_count(merged.iter_keys().count())?;
        Ok(merged)
    }

    /// Iterates over the keys of all tables, with the index of their table.
    pub(in crate::io) fn iter_keys(&self) -> impl Iterator<Item = (usize, &String)> {
        self.keys
            .iter()
            .enumerate()
            .flat_map(|(index, keys)| keys.iter().map(move |key| (index, key)))
    }
}

pub(super) fn validate_graph_id_count(id_count: usize) -> Result<()> {
    if id_count > MAX_GRAPHS {
        bail!(
            Limit,
            [Hint::new("unit").with_suffix("instead, if the values are randomised users")],
            "the number of distinct values of graph_id exceeds the limit of {MAX_GRAPHS} graphs"
        );
    }
    Ok(())
}
