//! Converts arguments, releases the GIL and maps errors. All logic is in `netcontrast-core`.

mod adjacency;
mod arrays;
mod context;
mod descriptors;
mod dicts;
mod diff;
mod edge_null;
mod edge_store;
mod kernels;
mod loading;
mod monitor;
mod remote;
mod resample;
mod sample;
mod schema;
mod sources;
mod spectral;
mod strings;
mod totals;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<context::ExecutionContext>()?;
    schema::register(module)?;
    loading::register(module)?;
    monitor::register(module)?;
    diff::register(module)?;
    module.add_class::<spectral::SparseMatrix>()?;
    module.add_class::<spectral::Lanczos>()?;
    module.add_function(wrap_pyfunction!(sample::format_edges, module)?)?;
    module.add_function(wrap_pyfunction!(sample::sample_graph, module)?)?;
    descriptors::register(module)?;
    edge_null::register(module)?;
    resample::register(module)?;
    kernels::register(module)
}
