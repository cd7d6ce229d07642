//! Registers the classes and functions that load graphs.

pub mod labels;
mod loader;
pub mod metadata;
pub mod runs;

pub use metadata::LoadMetadata;

use crate::edge_store::EdgeStore;
use crate::totals::{GraphTotals, InnerProducts};
use labels::parse_labels;
use loader::Loader;
use metadata::{ReadStatistics, VertexCounts};
use netcontrast_core::store;
use pyo3::prelude::*;
use runs::{remap_run_labels, summarize_filtered_runs};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("BUCKET_COUNT", store::BUCKET_COUNT)?;
    module.add("MAX_GRAPHS", netcontrast_core::limits::MAX_GRAPHS)?;
    module.add("MAX_VERTICES", netcontrast_core::limits::MAX_VERTICES)?;
    module.add_class::<Loader>()?;
    module.add_class::<LoadMetadata>()?;
    module.add_class::<ReadStatistics>()?;
    module.add_class::<EdgeStore>()?;
    module.add_class::<InnerProducts>()?;
    module.add_class::<GraphTotals>()?;
    module.add_class::<VertexCounts>()?;
    module.add_function(wrap_pyfunction!(parse_labels, module)?)?;
    module.add_function(wrap_pyfunction!(summarize_filtered_runs, module)?)?;
    module.add_function(wrap_pyfunction!(remap_run_labels, module)?)
}
