//! Zero-copy conversion between Rust and NumPy arrays.

use netcontrast_core::SpillableArray;
use numpy::ndarray::ArrayView1;
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use std::any::Any;

pub type OutputArray<'py, T> = Bound<'py, PyArray1<T>>;

/// A NumPy array that is only read. It holds no rust-numpy guard, because each new guard is
/// compared with all others on the same base array, which is quadratic in the graphs of a stack.
pub struct InputArray<'py, T>(Bound<'py, PyArray1<T>>);

impl<'py, T: Element> From<PyReadonlyArray1<'py, T>> for InputArray<'py, T> {
    fn from(guard: PyReadonlyArray1<'py, T>) -> Self {
        Self(Bound::clone(&guard))
    }
}

impl<'py, T: Element> FromPyObject<'_, 'py> for InputArray<'py, T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(object.extract::<PyReadonlyArray1<T>>()?.into())
    }
}

impl<T: Element> InputArray<'_, T> {
    pub fn as_array(&self) -> ArrayView1<'_, T> {
        // SAFETY: the array was not mutably borrowed when it was extracted, and no call mutates
        // an array that it also reads.
        unsafe { self.0.as_array() }
    }

    pub fn as_slice(&self) -> PyResult<&[T]> {
        // SAFETY: as in `as_array`.
        Ok(unsafe { self.0.as_slice() }?)
    }
}

#[pyclass(frozen)]
struct ArrayOwner {
    _items: Box<dyn Any + Send + Sync>,
}

/// Returns a NumPy array that takes ownership of `items`.
pub fn export_array<T: Element>(
    py: Python,
    items: impl AsRef<[T]> + Send + Sync + 'static,
) -> PyResult<OutputArray<T>> {
    let items = Box::new(items);
    let slice: *const [T] = (*items).as_ref();
    let owner = Bound::new(py, ArrayOwner { _items: items })?;
    // SAFETY: the array keeps `owner` alive, and nothing else can access or move `items`.
    Ok(unsafe { PyArray1::borrow_from_array(&ArrayView1::from(&*slice), owner.into_any()) })
}

struct BorrowedArray<T: 'static> {
    items: &'static [T],
    _array: Py<PyAny>,
}

impl<T> AsRef<[T]> for BorrowedArray<T> {
    fn as_ref(&self) -> &[T] {
        self.items
    }
}

/// Wraps `array` without copying. It must have been created by netcontrast, and must not be
/// mutated.
pub fn borrow_array<T: Element + 'static>(array: &InputArray<T>) -> PyResult<SpillableArray<T>> {
    let items: *const [T] = array.as_slice()?;
    Ok(SpillableArray::Memory(Box::new(BorrowedArray {
        // SAFETY: `_array` keeps the data alive for as long as `items` is accessible.
        items: unsafe { &*items },
        _array: array.0.as_any().clone().unbind(),
    })))
}

pub fn borrow_slices<'a>(arrays: &'a [InputArray<f64>]) -> PyResult<Vec<&'a [f64]>> {
    arrays.iter().map(InputArray::as_slice).collect()
}
