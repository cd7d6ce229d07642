//! Bindings for the drift monitor: its baseline, its state archive and the lock on that file.

use crate::context::{ExecutionContext, to_python_error};
use crate::edge_store::EdgeStore;
use crate::loading::LoadMetadata;
use netcontrast_core::monitor::archive::{self, NamedMember};
use netcontrast_core::monitor::{self, Observation, SharedArray, ViewValues};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::path::PathBuf;

/// The content of an archive member. It passes between a file and a baseline without a copy.
#[pyclass(frozen, from_py_object, module = "netcontrast._core")]
#[derive(Clone)]
struct SharedBytes(SharedArray<u8>);

#[pymethods]
impl SharedBytes {
    #[new]
    fn new(content: PyBackedBytes) -> Self {
        Self(SharedArray::new(content))
    }

    fn __bytes__(&self) -> &[u8] {
        &self.0
    }

    fn __getnewargs__(&self) -> (&[u8],) {
        (&self.0,)
    }
}

type PythonMembers = Vec<(String, SharedBytes)>;

fn wrap_members(members: Vec<NamedMember>) -> PythonMembers {
    members.into_iter().map(|(name, bytes)| (name, SharedBytes(bytes))).collect()
}

fn unwrap_members(members: PythonMembers) -> Vec<NamedMember> {
    members.into_iter().map(|(name, bytes)| (name, bytes.0)).collect()
}

#[pyclass(frozen, module = "netcontrast._core")]
struct PackedLabels(monitor::PackedLabels);

/// Returns the labels of the non-isolated vertices, in the format that a baseline stores.
#[pyfunction]
fn pack_labels(
    py: Python,
    context: &ExecutionContext,
    metadata: &LoadMetadata,
) -> PyResult<PackedLabels> {
    context.run_detached(py, "sorting", |runtime| {
        Ok(PackedLabels(metadata.0.vertex_set.iter_non_isolated_labels(runtime)?.collect()))
    })
}

/// The immutable snapshots of the latest graphs of a series.
#[pyclass(frozen, module = "netcontrast._core")]
struct SnapshotWindow(monitor::Baseline);

#[pymethods]
impl SnapshotWindow {
    /// Restores saved snapshots, or returns an empty window if `members` is `None`.
    #[new]
    fn new(
        window: usize,
        weight_totals: Vec<(f64, f64)>,
        members: Option<PythonMembers>,
    ) -> PyResult<Self> {
        let Some(members) = members else { return Ok(Self(monitor::Baseline::new(window))) };
        monitor::Baseline::from_members(window, &weight_totals, unwrap_members(members))
            .map(Self)
            .map_err(to_python_error)
    }

    fn __getnewargs__(&self) -> (usize, Vec<(f64, f64)>, PythonMembers) {
        (self.0.window(), self.weight_totals(), self.to_members())
    }

    #[getter]
    fn vertex_count(&self) -> usize {
        self.0.vertex_count()
    }

    #[getter]
    fn weight_totals(&self) -> Vec<(f64, f64)> {
        self.0.weight_totals()
    }

    fn to_members(&self) -> PythonMembers {
        wrap_members(self.0.to_members())
    }

    fn remove_latest(&self) -> Self {
        Self(self.0.remove_latest())
    }

    /// Returns the window after the graphs of `store`, and one dict of measures per graph.
    fn add_graphs<'py>(
        &self,
        py: Python<'py>,
        store: &EdgeStore,
        labels: &PackedLabels,
        max_edge_counts: Vec<usize>,
    ) -> PyResult<(Self, Bound<'py, PyAny>)> {
        let (baseline, measures) = store.context.run_detached(py, "measuring", |runtime| {
            self.0.add_graphs(runtime, &store.store, &labels.0, &max_edge_counts)
        })?;
        Ok((Self(baseline), pythonize::pythonize(py, &measures)?))
    }
}

/// Each observation is `(phase, edge_count, values)`. Returns `(errors, scores)` for each new one.
#[pyfunction]
fn score_observations(
    py: Python,
    context: &ExecutionContext,
    observations: Vec<(u16, f64, ViewValues)>,
    errors: Vec<ViewValues>,
    weight_scales: Vec<f64>,
    window: usize,
    history_length: usize,
) -> PyResult<Vec<(ViewValues, ViewValues)>> {
    let observations: Vec<_> = (observations.into_iter())
        .map(|(phase, edge_count, values)| Observation { phase, edge_count, values })
        .collect();
    context.run_detached(py, "scoring", |runtime| {
        monitor::score_observations(
            runtime,
            &observations,
            &errors,
            &weight_scales,
            window,
            history_length,
        )
    })
}

#[pyfunction]
fn validate_window_length(text: &str) -> PyResult<()> {
    netcontrast_core::io::WindowLength::parse(text).map(drop).map_err(to_python_error)
}

/// Reads the members of a ZIP archive whose names start with `prefix`.
#[pyfunction]
fn read_archive(
    py: Python,
    context: &ExecutionContext,
    path: PathBuf,
    prefix: &str,
) -> PyResult<PythonMembers> {
    context
        .run_detached(py, "opening", |runtime| archive::read_archive(runtime, &path, prefix))
        .map(wrap_members)
}

#[pyfunction]
fn write_archive(py: Python, path: PathBuf, members: PythonMembers) -> PyResult<()> {
    let members = unwrap_members(members);
    py.detach(|| archive::write_archive(&path, &members)).map_err(to_python_error)
}

/// An exclusive file lock, which the operating system releases when the process exits or is killed.
#[pyclass(frozen, module = "netcontrast._core")]
struct FileLock(std::fs::File);

#[pymethods]
impl FileLock {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let file = std::fs::File::options().write(true).create(true).truncate(false).open(&path);
        // Another user may own the file. Read access suffices for a lock, except on NFS.
        (file.or_else(|error| std::fs::File::open(&path).map_err(|_| error)).map(Self))
            .map_err(|source| to_python_error(netcontrast_core::Error::File { path, source }))
    }

    fn try_acquire(&self) -> PyResult<bool> {
        match self.0.try_lock() {
            Err(std::fs::TryLockError::Error(error)) => Err(error.into()),
            result => Ok(result.is_ok()),
        }
    }

    fn release(&self) -> PyResult<()> {
        Ok(self.0.unlock()?)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<FileLock>()?;
    module.add_class::<PackedLabels>()?;
    module.add_class::<SharedBytes>()?;
    module.add_class::<SnapshotWindow>()?;
    module.add_function(wrap_pyfunction!(pack_labels, module)?)?;
    module.add_function(wrap_pyfunction!(read_archive, module)?)?;
    module.add_function(wrap_pyfunction!(score_observations, module)?)?;
    module.add_function(wrap_pyfunction!(write_archive, module)?)?;
    module.add_function(wrap_pyfunction!(validate_window_length, module)?)
}
