//! Converts a baseline to and from the array members of a state file.
//!
//! docs/monitor.md specifies the member names. The extension of a name is the NumPy element type.

use super::archive::NamedMember;
use super::baseline::Baseline;
use super::edge_keys::DeltaEncodedKeys;
use super::heavy_edges::HeavyEdges;
use super::shared_array::SharedArray;
use super::snapshot::GraphSnapshot;
use super::vertex_ids::{BaselineVertices, PackedLabels};
use crate::error::bail;
use crate::{Error, Result};
use bytemuck::Pod;
use std::collections::HashMap;

const LABEL_TEXT: &str = "vertices/text.u1";
const LABEL_LENGTHS: &str = "vertices/lengths.u4";
const VERTEX_IDS: &str = "vertices/numbers.u4";
const ACTIVE_BITMAP: &str = "active.u8";
const RELATIVE_STRENGTHS: &str = "shares.f4";
const NARROW_EDGE_KEYS: &str = "gaps.u2";
const WIDE_EDGE_KEYS: &str = "gaps.u4";
const HEAVY_KEYS: &str = "heavy_keys.u8";
const HEAVY_WEIGHTS: &str = "heavy_weights.f8";

type MembersByName = HashMap<String, SharedArray<u8>>;

fn format_member_name(graph_index: usize, array_name: &str) -> String {
    format!("graphs/{graph_index}/{array_name}")
}

fn decode_member<T: Pod + Send + Sync>(
    members: &MembersByName,
    name: &str,
) -> Result<SharedArray<T>> {
    let Some(bytes) = members.get(name) else { bail!("member {name} is missing") };
    SharedArray::from_le_bytes(bytes.clone()).ok_or_else(|| {
        Error::invalid(format!(
            "the size of member {name} must be a multiple of {} bytes; got {}",
            size_of::<T>(),
            bytes.len()
        ))
    })
}

fn decode_snapshot(
    members: &MembersByName,
    graph_index: usize,
    (total_weight, weight_scale): (f64, f64),
) -> Result<GraphSnapshot> {
    let [bitmap_name, strengths_name, narrow_name, wide_name] =
        [ACTIVE_BITMAP, RELATIVE_STRENGTHS, NARROW_EDGE_KEYS, WIDE_EDGE_KEYS]
            .map(|array_name| format_member_name(graph_index, array_name));
    let [heavy_keys_name, heavy_weights_name] =
        [HEAVY_KEYS, HEAVY_WEIGHTS].map(|array_name| format_member_name(graph_index, array_name));
    Ok(GraphSnapshot {
        total_weight,
        weight_scale,
        active_bitmap: decode_member(members, &bitmap_name)?,
        relative_strengths: decode_member(members, &strengths_name)?,
        edge_keys: if members.contains_key(&wide_name) {
            DeltaEncodedKeys::Wide(decode_member(members, &wide_name)?)
        } else {
            DeltaEncodedKeys::Narrow(decode_member(members, &narrow_name)?)
        },
        heavy_edges: if members.contains_key(&heavy_keys_name) {
            HeavyEdges {
                keys: decode_member(members, &heavy_keys_name)?,
                weights: decode_member(members, &heavy_weights_name)?,
            }
        } else {
            HeavyEdges { keys: SharedArray::new([]), weights: SharedArray::new([]) }
        },
    })
}

impl Baseline {
    /// Decodes and validates the output of [`Self::weight_totals`] and [`Self::to_members`].
    pub fn from_members(
        window: usize,
        weight_totals: &[(f64, f64)],
        members: impl IntoIterator<Item = NamedMember>,
    ) -> Result<Self> {
        let members: MembersByName = members.into_iter().collect();
        let labels = PackedLabels {
            text: decode_member(&members, LABEL_TEXT)?,
            lengths: decode_member(&members, LABEL_LENGTHS)?,
        };
        let vertices = BaselineVertices { labels, ids: decode_member(&members, VERTEX_IDS)? };
        let snapshots = (weight_totals.iter().enumerate())
            .map(|(graph_index, &totals)| decode_snapshot(&members, graph_index, totals))
            .collect::<Result<_>>()?;
        let baseline = Self { window, vertices, snapshots };
        baseline.validate()?;
        Ok(baseline)
    }

    /// Returns `(total_weight, weight_scale)` for each snapshot, oldest first. The state file
    /// stores these in its JSON header.
    pub fn weight_totals(&self) -> Vec<(f64, f64)> {
        let snapshots = self.snapshots.iter();
        snapshots.map(|snapshot| (snapshot.total_weight, snapshot.weight_scale)).collect()
    }

    /// Returns the arrays as archive members, which share the baseline's memory.
    pub fn to_members(&self) -> Vec<NamedMember> {
        let BaselineVertices { labels, ids } = &self.vertices;
        let mut members = vec![
            (LABEL_TEXT.to_owned(), labels.text.to_le_bytes()),
            (LABEL_LENGTHS.to_owned(), labels.lengths.to_le_bytes()),
            (VERTEX_IDS.to_owned(), ids.to_le_bytes()),
        ];
        for (graph_index, snapshot) in self.snapshots.iter().enumerate() {
            let mut arrays = vec![
                (ACTIVE_BITMAP, snapshot.active_bitmap.to_le_bytes()),
                (RELATIVE_STRENGTHS, snapshot.relative_strengths.to_le_bytes()),
                match &snapshot.edge_keys {
                    DeltaEncodedKeys::Narrow(deltas) => (NARROW_EDGE_KEYS, deltas.to_le_bytes()),
                    DeltaEncodedKeys::Wide(deltas) => (WIDE_EDGE_KEYS, deltas.to_le_bytes()),
                },
            ];
            let HeavyEdges { keys, weights } = &snapshot.heavy_edges;
            if !keys.is_empty() {
                arrays.push((HEAVY_KEYS, keys.to_le_bytes()));
                arrays.push((HEAVY_WEIGHTS, weights.to_le_bytes()));
            }
            for (name, bytes) in arrays {
                members.push((format_member_name(graph_index, name), bytes));
            }
        }
        members
    }
}
