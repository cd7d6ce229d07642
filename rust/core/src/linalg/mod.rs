//! Sums and products over the stored pairs. A study design enters only as coefficient vectors.

pub(crate) mod components;
pub(crate) mod entry_order;
mod fits;
pub(crate) mod fixed_point;
#[cfg(test)]
pub(crate) mod fixtures;
mod fold;
pub mod inner_products;
pub(crate) mod masks;
pub(crate) mod model;
pub(crate) mod router;
pub mod spectral;
mod sums;
#[cfg(test)]
mod tests;
mod view;

pub use components::{compute_tfce_scores, find_component_roots};
pub use entry_order::compute_entry_key;
pub use fits::PairFits;
pub use fold::{FOLD_COUNT, Fold};
pub use model::NuisanceModel;
pub use sums::{AggregationRange, Communities};
pub use view::StoreView;
