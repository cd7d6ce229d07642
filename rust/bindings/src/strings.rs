//! String columns borrowed from NumPy or through Arrow's C stream interface.

use crate::arrays::InputArray;
use arrow_array::StringViewArray;
use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::ArrayStreamReader;
use netcontrast_core::io as core;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

#[derive(FromPyObject)]
pub enum StringArray<'py> {
    Packed(InputArray<'py, i64>, InputArray<'py, u8>),
    Viewed(#[pyo3(from_py_with = import_string_views)] StringViewArray),
}

/// Imports an Arrow string view array. `column` must have exactly one chunk.
fn import_string_views(column: &Bound<PyAny>) -> PyResult<StringViewArray> {
    let capsule = column.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by the Arrow PyCapsule protocol, a capsule with this name holds an
    // `ArrowArrayStream`, and the consumer may take ownership of it.
    let chunks = unsafe { ArrayStreamReader::from_raw(stream.cast().as_ptr()) };
    if let Ok(chunks) = chunks.and_then(Iterator::collect::<Result<Vec<_>, _>>)
        && let [chunk] = &chunks[..]
        && let Some(views) = chunk.as_string_view_opt()
    {
        return Ok(views.clone());
    }
    Err(PyTypeError::new_err(format!(
        "column must be an Arrow string view array with exactly one chunk; got {}",
        column.get_type()
    )))
}

impl StringArray<'_> {
    pub fn to_core(&self) -> PyResult<core::StringArray<'_>> {
        Ok(match self {
            Self::Packed(offsets, bytes) => {
                core::StringArray::Packed { offsets: offsets.as_slice()?, bytes: bytes.as_slice()? }
            }
            Self::Viewed(array) => core::StringArray::Viewed {
                views: array.views().inner().typed_data::<u32>().as_chunks().0,
                buffers: array.data_buffers().iter().map(|buffer| buffer.as_slice()).collect(),
            },
        })
    }
}
