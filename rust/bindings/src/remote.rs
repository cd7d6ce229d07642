//! A callback from the core into Python, which computes sums over remote shards.

use netcontrast_core::{Error, Result};
use pyo3::prelude::*;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct RemoteCallback {
    function: Arc<Py<PyAny>>,
    exception: Arc<Mutex<Option<PyErr>>>,
}

impl RemoteCallback {
    pub fn new(function: Py<PyAny>) -> Self {
        Self { function: Arc::new(function), exception: Arc::default() }
    }

    /// Runs `work` with the Python function. An exception interrupts the core like Ctrl-C, and is
    /// stored for [`Self::propagate_exception`].
    pub fn call(&self, work: impl FnOnce(&Bound<PyAny>) -> PyResult<()>) -> Result<()> {
        Python::attach(|py| work(self.function.bind(py))).map_err(|error| {
            *self.exception.lock().unwrap() = Some(error);
            Error::Interrupted
        })
    }

    /// Returns the exception that interrupted the core, if any, and otherwise `result`.
    pub fn propagate_exception<R>(remote: Option<&Self>, result: PyResult<R>) -> PyResult<R> {
        remote.and_then(|remote| remote.exception.lock().unwrap().take()).map_or(result, Err)
    }
}
