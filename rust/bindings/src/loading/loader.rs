//! The Python interface of the loader.

use super::metadata::LoadMetadata;
use super::runs::{EdgeRunArrays, encode_filter_summaries};
use crate::context::{ExecutionContext, InputError};
use crate::edge_store::EdgeStore;
use crate::sources::{InputSource, LabelColumn, ReadOptions};
use netcontrast_core::io;
use netcontrast_core::store::{self, LoadedEdges};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// Adapts a Python `read` callable to [`std::io::Read`]. An exception is saved in `exception`, so
/// that the caller can raise it instead of the core's error.
struct PythonReader<'a> {
    read: &'a Py<PyAny>,
    exception: &'a mut Option<PyErr>,
}

impl std::io::Read for PythonReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let result = Python::attach(|py| {
            self.read.call1(py, (buffer.len(),))?.extract::<PyBackedBytes>(py).map_err(PyErr::from)
        });
        match result {
            Ok(bytes) => (&*bytes).read(buffer),
            Err(error) => {
                *self.exception = Some(error);
                Err(std::io::ErrorKind::Other.into())
            }
        }
    }
}

#[pyclass(module = "netcontrast._core")]
pub struct Loader {
    context: ExecutionContext,
    loader: Option<io::Loader>,
    edges: Option<LoadedEdges>,
}

fn make_call_order_error() -> PyErr {
    InputError::new_err(
        "Loader methods were called out of order; expected add_inputs or add_stream, then finish, \
         then build_store or take_runs",
    )
}

#[pymethods]
impl Loader {
    #[new]
    fn new(
        py: Python,
        context: &ExecutionContext,
        options: ReadOptions,
        graphs: usize,
        vertices: Option<LabelColumn>,
    ) -> PyResult<Self> {
        let vertices = vertices.as_ref().map(LabelColumn::to_core).transpose()?;
        let loader = context.run_detached(py, "reading", |runtime| {
            io::Loader::new(runtime, options.into(), graphs, vertices.as_ref())
        })?;
        Ok(Self { context: context.clone(), loader: Some(loader), edges: None })
    }

    /// Forces the edges to be stored as runs, as `take_runs` requires.
    fn require_runs(&mut self) -> PyResult<()> {
        self.loader.as_mut().ok_or_else(make_call_order_error)?.needs_runs = true;
        Ok(())
    }

    /// Declares the groups of graphs that `LoadMetadata.restrict_to_shared_vertices` will receive.
    fn set_shared_vertex_groups(&mut self, groups: Vec<Vec<usize>>) -> PyResult<()> {
        self.loader.as_mut().ok_or_else(make_call_order_error)?.shared_vertex_groups = Some(groups);
        Ok(())
    }

    fn add_inputs(&self, py: Python, inputs: Vec<(usize, String, InputSource)>) -> PyResult<()> {
        let loader = self.loader.as_ref().ok_or_else(make_call_order_error)?;
        let inputs = inputs.iter().map(|(graph, name, source)| {
            Ok(io::GraphInput { graph: *graph, name: name.clone(), source: source.to_core()? })
        });
        let inputs = inputs.collect::<PyResult<Vec<_>>>()?;
        self.context.run_detached(py, "reading", |runtime| loader.add_inputs(runtime, &inputs))
    }

    fn add_stream(&self, py: Python, graph: usize, name: &str, read: Py<PyAny>) -> PyResult<()> {
        let (loader, mut exception) =
            (self.loader.as_ref().ok_or_else(make_call_order_error)?, None);
        let stream = PythonReader { read: &read, exception: &mut exception };
        let result = self
            .context
            .run_detached(py, "reading", |runtime| loader.add_stream(runtime, graph, name, stream));
        exception.map_or(result, Err)
    }

    /// Releases the data read so far, unless `finish` has already consumed it.
    fn close(&mut self) {
        self.loader = None;
    }

    /// Finishes reading. Call either `build_store` or `take_runs` afterwards.
    fn finish(&mut self, py: Python) -> PyResult<LoadMetadata> {
        let loader = self.loader.take().ok_or_else(make_call_order_error)?;
        let (metadata, edges) =
            self.context.run_detached(py, "reading", |runtime| loader.finish(runtime))?;
        self.edges = Some(edges);
        Ok(LoadMetadata(metadata.into()))
    }

    fn summarize_filtered_edges(
        &self,
        py: Python,
        directed: bool,
        metadata: &LoadMetadata,
    ) -> PyResult<Vec<u8>> {
        let Some(LoadedEdges::Runs(runs)) = &self.edges else {
            return Err(make_call_order_error());
        };
        encode_filter_summaries(py, &self.context, metadata.build_schema(directed), runs)
    }

    fn build_store(
        &mut self,
        py: Python,
        directed: bool,
        metadata: &LoadMetadata,
    ) -> PyResult<EdgeStore> {
        let (edges, schema) =
            (self.edges.take().ok_or_else(make_call_order_error)?, metadata.build_schema(directed));
        let edge_store = self
            .context
            .run_detached(py, "merging", |runtime| store::EdgeStore::new(runtime, schema, edges))?;
        Ok(EdgeStore::new(&self.context, edge_store))
    }

    fn take_runs<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<EdgeRunArrays<'py>>> {
        let Some(LoadedEdges::Runs(runs)) = self.edges.take() else {
            return Err(make_call_order_error());
        };
        runs.into_iter().map(|run| EdgeRunArrays::from_core(py, run)).collect()
    }
}
