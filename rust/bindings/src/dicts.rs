//! Converts between Python dicts and the request and result structs of the core crate.
//!
//! A dict's keys are the struct's field names. `_core.pyi` declares each dict as a `TypedDict`.

use crate::arrays::InputArray;
use netcontrast_core::edge_null::{EdgeNullStatistics, HeldOutScore};
use netcontrast_core::linalg::Fold;
use netcontrast_core::linalg::spectral::GraphProjections;
use netcontrast_core::linalg::{AggregationRange, Communities, NuisanceModel, PairFits};
use netcontrast_core::resample::{
    AccumulatorSpec, BlockScoreOptions, ComponentOptions, NormOptions, ResampledStatistics,
    RowSums, ScoreAccumulator, StatisticsRequest, VertexScoreOptions,
};
use numpy::{Element, IntoPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// A request, or a field of a request, that can be extracted from a Python object.
pub trait FromPython: Sized {
    /// The value of an absent key, or `None` if the key is required.
    const DEFAULT: Option<Self> = None;

    fn from_python(object: &Bound<PyAny>) -> PyResult<Self>;
}

/// A result, or a field of a result, that can be converted to a Python object.
pub trait IntoPython {
    fn into_python(self, py: Python) -> PyResult<Bound<PyAny>>;
}

/// Extracts a request argument, for `#[pyo3(from_py_with = extract_request)]`.
pub fn extract_request<T: FromPython>(object: &Bound<PyAny>) -> PyResult<T> {
    T::from_python(object)
}

impl<T: Element + Copy> FromPython for Vec<T> {
    fn from_python(object: &Bound<PyAny>) -> PyResult<Self> {
        Ok(object.extract::<InputArray<T>>()?.as_array().to_vec())
    }
}

impl<T: FromPython> FromPython for Option<T> {
    const DEFAULT: Option<Self> = Some(None);

    fn from_python(object: &Bound<PyAny>) -> PyResult<Self> {
        (!object.is_none()).then(|| T::from_python(object)).transpose()
    }
}

macro_rules! impl_from_scalar {
    ($($type:ty => $default:expr),*) => {$(
        impl FromPython for $type {
            const DEFAULT: Option<Self> = $default;

            fn from_python(object: &Bound<PyAny>) -> PyResult<Self> {
                object.extract()
            }
        }
    )*};
}
impl_from_scalar!(
    bool => Some(false), u32 => None, u64 => None, usize => None, f32 => None, f64 => None
);

impl<T: Element> IntoPython for Vec<T> {
    fn into_python(self, py: Python) -> PyResult<Bound<PyAny>> {
        Ok(self.into_pyarray(py).into_any())
    }
}

impl IntoPython for f64 {
    fn into_python(self, py: Python) -> PyResult<Bound<PyAny>> {
        self.into_bound_py_any(py)
    }
}

/// Rejects unknown keys, because a misspelled optional key would otherwise be ignored.
fn validate_keys(dict: &Bound<PyDict>, type_name: &str, valid_keys: &[&str]) -> PyResult<()> {
    for key in dict.keys() {
        if !valid_keys.contains(&key.extract()?) {
            let message = format!("{type_name} keys must be among {valid_keys:?}; got {key:?}");
            return Err(PyTypeError::new_err(message));
        }
    }
    Ok(())
}

fn extract_field<T: FromPython>(dict: &Bound<PyDict>, type_name: &str, key: &str) -> PyResult<T> {
    match dict.get_item(key)? {
        Some(value) => T::from_python(&value),
        None => T::DEFAULT.ok_or_else(|| {
            PyTypeError::new_err(format!("{type_name} is missing the required key '{key}'"))
        }),
    }
}

/// Implements [`FromPython`] for a struct with the listed fields, or for the result of `$build`.
macro_rules! impl_from_dict {
    ($type:ident { $($key:ident),* }) => {
        impl_from_dict!($type { $($key),* } => $type { $($key),* });
    };
    ($type:ident { $($key:ident),* } => $build:expr) => {
        impl FromPython for $type {
            fn from_python(object: &Bound<PyAny>) -> PyResult<Self> {
                let dict = object.cast::<PyDict>()?;
                validate_keys(dict, stringify!($type), &[$(stringify!($key)),*])?;
                $(let $key = extract_field(dict, stringify!($type), stringify!($key))?;)*
                Ok($build)
            }
        }
    };
}

/// Implements [`IntoPython`] for a struct with the listed fields.
macro_rules! impl_into_dict {
    ($type:ident { $($key:ident),* }) => {
        impl IntoPython for $type {
            fn into_python(self, py: Python) -> PyResult<Bound<PyAny>> {
                let (dict, Self { $($key),* }) = (PyDict::new(py), self);
                $(dict.set_item(stringify!($key), $key.into_python(py)?)?;)*
                Ok(dict.into_any())
            }
        }
    };
}

impl_from_dict!(AggregationRange { start, stop, communities });
impl_from_dict!(BlockScoreOptions { communities, scales, accumulator });
impl_from_dict!(Communities { labels, count });
impl_from_dict!(ComponentOptions { threshold, residual_df, min_unexplained });
impl_from_dict!(Fold { seed, index });
impl_from_dict!(RowSums { variances, counts, kurtoses });
impl_from_dict!(StatisticsRequest { degree, norm, vertices, pairs, blocks, components, one_sided });
impl_from_dict!(VertexScoreOptions { scales, pattern_variances, degree, pattern, subgraph });
impl_from_dict!(NormOptions { regularized_degrees, iteration_count }
    => NormOptions::new(regularized_degrees, iteration_count));
impl_from_dict!(NuisanceModel { observation_indices, strata, basis }
    => NuisanceModel::new(observation_indices, strata, basis));
impl_from_dict!(AccumulatorSpec { exceedance_thresholds, scores, histogram }
    => match exceedance_thresholds {
        Some(thresholds) => AccumulatorSpec::Exceedances(thresholds),
        None if scores => AccumulatorSpec::Scores,
        None if histogram => AccumulatorSpec::Histogram,
        None => AccumulatorSpec::MaximaOnly,
    }
);

impl_into_dict!(EdgeNullStatistics { degree, spectral });
impl_into_dict!(HeldOutScore { score, variance });
impl_into_dict!(PairFits { sources, targets, residual_squares, contrast_products, mean_products });
impl_into_dict!(GraphProjections { scores, squared_terms, variance });
impl_into_dict!(RowSums { variances, counts, kurtoses });
impl_into_dict!(ScoreAccumulator { maxima, scores, counts });
impl_into_dict!(ResampledStatistics {
    degree_squares,
    degree_diagonal,
    norms,
    component_maxima,
    degree,
    pattern,
    subgraph,
    pairs,
    blocks
});
