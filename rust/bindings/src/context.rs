//! Runs core functions without the GIL, and converts their errors to Python exceptions.

use netcontrast_core::{Error, Resources, Runtime, StorageFootprint};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pyo3::import_exception!(netcontrast._errors, InputError);

pub fn to_python_error(error: Error) -> PyErr {
    match &error {
        Error::Input(error) => {
            let hints = error.hints.iter().cloned();
            let hints: Vec<_> = hints.map(|hint| (hint.option, hint.value, hint.suffix)).collect();
            let kind = format!("{:?}", error.kind).to_lowercase();
            InputError::new_err((error.message.clone(), hints, kind))
        }
        Error::File { path, source } => {
            let message = source.to_string();
            let reason = message.split(" (os error").next().unwrap_or_default().to_owned();
            create_os_error(source, reason, Some(path))
        }
        Error::Spill { source, .. } => create_os_error(source, error.to_string(), None),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// On Windows the raw code is a Win32 error code, and `OSError` derives `errno` from its fourth
/// argument. Other platforms ignore that argument.
fn create_os_error(source: &std::io::Error, message: String, path: Option<&PathBuf>) -> PyErr {
    let (code, filename) = (source.raw_os_error(), path.cloned().map(PathBuf::into_os_string));
    PyOSError::new_err((code, message, filename, code))
}

/// The resource limits and the progress callback for calls into the core.
#[pyclass(frozen, name = "Context", module = "netcontrast._core")]
#[derive(Clone)]
pub struct ExecutionContext {
    resources: Resources,
    /// The footprint of the loaded graphs.
    resident: StorageFootprint,
    progress: Option<Arc<Py<PyAny>>>,
}

#[pymethods]
impl ExecutionContext {
    #[new]
    fn new(threads: usize, memory: usize, spill_dir: PathBuf, progress: Option<Py<PyAny>>) -> Self {
        Self {
            resources: Resources { thread_count: threads, memory_bytes: memory, spill_dir },
            resident: StorageFootprint::default(),
            progress: progress.map(Arc::new),
        }
    }

    /// Returns this machine's available core count and free memory in bytes.
    #[staticmethod]
    fn query_machine() -> (usize, u64) {
        (Resources::count_available_cores(), Resources::query_free_memory())
    }

    /// The memory limit minus the memory of the loaded graphs, in bytes.
    #[getter]
    fn available_memory(&self) -> usize {
        self.resources.memory_bytes.saturating_sub(self.resident.memory_bytes)
    }

    /// Raises a memory error that names `description` if `byte_count` exceeds the memory budget.
    fn check_memory(&self, description: &str, byte_count: usize) -> PyResult<()> {
        Runtime::with_reserved_memory(&self.resources, self.resident, &|_, _| true)
            .check_memory(description, byte_count)
            .map_err(to_python_error)
    }
}

impl ExecutionContext {
    /// Returns a copy whose memory limit is reduced by `resident`, the loaded graphs' footprint.
    pub fn with_reserved_memory(&self, resident: StorageFootprint) -> Self {
        Self { resident, ..self.clone() }
    }

    /// Runs `work` without the GIL. Signals are checked, and progress is reported under the name
    /// `stage`, periodically.
    pub fn run_detached<R: Send>(
        &self,
        py: Python,
        stage: &str,
        work: impl FnOnce(&Runtime) -> netcontrast_core::Result<R> + Send,
    ) -> PyResult<R> {
        let exception = Mutex::new(None);
        let progress_callback = |started_count: usize, total_count: usize| {
            let poll_result = Python::attach(|py| {
                py.check_signals()?;
                self.progress.iter().try_for_each(|progress| {
                    progress.call1(py, (stage, started_count, total_count)).map(drop)
                })
            });
            poll_result.map_err(|error| *exception.lock().unwrap() = Some(error)).is_ok()
        };
        let result = py.detach(|| {
            work(&Runtime::with_reserved_memory(&self.resources, self.resident, &progress_callback))
        });
        match exception.into_inner().unwrap() {
            Some(error) => Err(error),
            None => result.map_err(to_python_error),
        }
    }
}
