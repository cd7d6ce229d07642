//! Converts vertex labels to Python objects.

use crate::sources::LabelColumn;
use netcontrast_core::labels::Label;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

pub fn build_label_tuple<'py, 'a>(
    py: Python<'py>,
    labels: impl Iterator<Item = Label<'a>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let objects = labels.enumerate().map(|(index, label)| {
        if index % 4096 == 0 {
            py.check_signals()?;
        }
        match label {
            Label::Integer(value) => i64::try_from(value).map_or_else(
                |_| (value as u64).into_bound_py_any(py),
                |signed| signed.into_bound_py_any(py),
            ),
            Label::Text(text) => String::from_utf8_lossy(text).into_bound_py_any(py),
        }
    });
    PyTuple::new(py, objects.collect::<PyResult<Vec<_>>>()?)
}

#[pyfunction]
pub fn parse_labels<'py>(py: Python<'py>, labels: LabelColumn) -> PyResult<Bound<'py, PyTuple>> {
    build_label_tuple(py, labels.to_core()?.iter())
}
