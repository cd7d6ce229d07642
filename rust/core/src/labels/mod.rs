//! Maps vertex labels to label ids while reading, and label ids to vertex indices afterwards.
//!
//! A *label id* is the number that buckets store. A small integer `i` has the id `2i`, which needs
//! no lookup. Any other label is interned and gets an odd id, which depends on the input order.
//! A *vertex index* is the position of a vertex among the non-isolated vertices in sorted label
//! order, so it is independent of the input order.

mod id_set;
mod intern_table;
mod interner;
mod label;
#[cfg(test)]
mod tests;
mod vertex_counts;
mod vertex_index;
mod vertex_set;
mod vertex_usage;

pub(crate) use id_set::LabelIdSet;
pub(crate) use intern_table::PendingLabels;
pub(crate) use interner::{LabelDictionary, LabelInterner};
pub use label::Label;
pub(crate) use label::{
    ASCII_ZEROS, BIPARTITE_PREFIXES, DIRECT_LABEL_LIMIT, is_all_digits, parse_eight_digits,
    parse_long_integer, trim_invisible,
};
pub use vertex_counts::VertexCounts;
pub(crate) use vertex_index::{VertexIndexMap, find_rank};
pub use vertex_set::VertexSet;
pub(crate) use vertex_set::remap_label_id;
pub(crate) use vertex_usage::VertexUsageBuilder;
