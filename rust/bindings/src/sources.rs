//! Converts the Python classes of `netcontrast._io.sources` and `netcontrast._io.options` to the
//! core's types. Field names must match the Python attributes.

use crate::arrays::InputArray;
use crate::strings::StringArray;
use netcontrast_core::io as core;
use pyo3::prelude::*;
use std::path::PathBuf;

#[derive(FromPyObject)]
enum ColumnSelector {
    Index(usize),
    Name(String),
}

impl From<ColumnSelector> for core::ColumnSelector {
    fn from(column: ColumnSelector) -> Self {
        match column {
            ColumnSelector::Index(index) => Self::Index(index),
            ColumnSelector::Name(name) => Self::Name(name),
        }
    }
}

#[derive(FromPyObject)]
enum WeightSelector {
    Flag(bool),
    Column(ColumnSelector),
}

struct WindowLength(core::WindowLength);

impl<'py> FromPyObject<'_, 'py> for WindowLength {
    type Error = PyErr;

    fn extract(text: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        core::WindowLength::parse(&text.extract::<String>()?)
            .map(Self)
            .map_err(crate::context::to_python_error)
    }
}

#[derive(FromPyObject)]
pub struct ReadOptions {
    directed: Option<bool>,
    format: Option<String>,
    header: Option<bool>,
    columns: Option<[ColumnSelector; 2]>,
    weight: Option<WeightSelector>,
    threshold: Option<f64>,
    density: Option<f64>,
    transform: Option<String>,
    repeats: Option<String>,
    missing: Option<String>,
    bipartite: bool,
    time: Option<ColumnSelector>,
    every: Option<WindowLength>,
    time_format: Option<String>,
    graph_id: Option<ColumnSelector>,
    unit: Option<ColumnSelector>,
    series: bool,
    vertex_count: Option<u64>,
}

impl From<ReadOptions> for core::ReadOptions {
    fn from(options: ReadOptions) -> Self {
        Self {
            directed: options.directed,
            format: options.format.map(|name| {
                if name == "matrix" {
                    core::InputFormat::Matrix
                } else {
                    core::InputFormat::EdgeList
                }
            }),
            header: options.header,
            columns: options.columns.map(|columns| columns.map(ColumnSelector::into)),
            weight: match options.weight {
                None => core::WeightSelector::Auto,
                Some(WeightSelector::Flag(false)) => core::WeightSelector::Ignored,
                Some(WeightSelector::Flag(true)) => core::WeightSelector::Required,
                Some(WeightSelector::Column(column)) => core::WeightSelector::Column(column.into()),
            },
            threshold: options.threshold,
            density: options.density,
            transform: options.transform.map(|name| match &*name {
                "binary" => core::TransformFunction::Binary,
                "log" => core::TransformFunction::Log,
                "fisher" => core::TransformFunction::Fisher,
                _ => core::TransformFunction::Abs,
            }),
            repeats: (options.repeats).map(|name| {
                if name == "max" { core::DuplicatePolicy::Max } else { core::DuplicatePolicy::Sum }
            }),
            drop_missing: options.missing.is_some(),
            bipartite: options.bipartite,
            windows: (options.time.zip(options.every))
                .map(|(time, every)| core::WindowOptions { column: time.into(), length: every.0 }),
            id_columns: [options.graph_id, options.unit].map(|column| column.map(Into::into)),
            time_format: options.time_format,
            is_series: options.series,
            vertex_count: options.vertex_count,
        }
    }
}

/// Declares an array enum with one variant per element type, selected by a fast dtype check.
macro_rules! declare_array_enum {
    ($name:ident: $($variant:ident $element:ty),* $(; $other:ident $type:ty)?) => {
        pub enum $name<'py> {
            $($variant(InputArray<'py, $element>),)*
            $($other($type),)?
        }

        impl<'py> FromPyObject<'_, 'py> for $name<'py> {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                $(if object.is_instance_of::<numpy::PyArray1<$element>>() {
                    return Ok(Self::$variant(object.extract()?));
                })*
                $(if let Ok(other) = object.extract() {
                    return Ok(Self::$other(other));
                })?
                Err(pyo3::exceptions::PyTypeError::new_err(format!(
                    "{} must be a one-dimensional array with a dtype among {:?}; got {}",
                    stringify!($name),
                    [$(stringify!($element)),*],
                    object.get_type(),
                )))
            }
        }
    };
}
declare_array_enum!(LabelColumn: I64 i64, I32 i32, U32 u32, U64 u64; Text StringArray<'py>);
declare_array_enum!(NumericArray: F64 f64, F32 f32, F16 u16, I64 i64, I32 i32, I8 i8, U8 u8);
declare_array_enum!(IndexArray: I32 i32, I64 i64);

impl LabelColumn<'_> {
    pub fn to_core(&self) -> PyResult<core::LabelArray<'_>> {
        Ok(match self {
            Self::I32(array) => core::LabelArray::I32(array.as_array()),
            Self::U32(array) => core::LabelArray::U32(array.as_array()),
            Self::I64(array) => core::LabelArray::I64(array.as_array()),
            Self::U64(array) => core::LabelArray::U64(array.as_array()),
            Self::Text(strings) => core::LabelArray::Text(strings.to_core()?),
        })
    }
}

impl NumericArray<'_> {
    fn to_core(&self) -> PyResult<core::NumericArray<'_>> {
        Ok(match self {
            Self::F64(array) => core::NumericArray::F64(array.as_slice()?),
            Self::F32(array) => core::NumericArray::F32(array.as_slice()?),
            Self::I64(array) => core::NumericArray::I64(array.as_slice()?),
            Self::I32(array) => core::NumericArray::I32(array.as_slice()?),
            Self::F16(array) => core::NumericArray::F16(array.as_slice()?),
            Self::I8(array) => core::NumericArray::I8(array.as_slice()?),
            Self::U8(array) => core::NumericArray::U8(array.as_slice()?),
        })
    }
}

impl IndexArray<'_> {
    fn to_core(&self) -> PyResult<core::IndexArray<'_>> {
        Ok(match self {
            Self::I32(array) => core::IndexArray::I32(array.as_slice()?),
            Self::I64(array) => core::IndexArray::I64(array.as_slice()?),
        })
    }
}

#[derive(FromPyObject)]
pub struct FileSource {
    path: PathBuf,
    partition: (u64, u64),
}

declare_array_enum!(TimeValues: Floats f64; Unparsed LabelColumn<'py>);

#[derive(FromPyObject)]
struct TimeColumn<'py> {
    values: TimeValues<'py>,
    dates: bool,
    zoned: bool,
}

impl TimeColumn<'_> {
    fn to_core(&self) -> PyResult<core::TimeColumn<'_>> {
        Ok(match &self.values {
            TimeValues::Unparsed(LabelColumn::I64(micros)) if self.dates => {
                core::TimeColumn::Dates { micros: micros.as_array(), zoned: self.zoned }
            }
            TimeValues::Unparsed(labels) => core::TimeColumn::Unparsed(labels.to_core()?),
            TimeValues::Floats(numbers) => core::TimeColumn::Floats(numbers.as_array()),
        })
    }
}

#[derive(FromPyObject)]
struct IdColumn<'py> {
    values: LabelColumn<'py>,
    dictionary: Option<LabelColumn<'py>>,
    is_numeric: bool,
}

impl IdColumn<'_> {
    fn to_core(&self) -> PyResult<core::IdArray<'_>> {
        Ok(core::IdArray {
            values: self.values.to_core()?,
            dictionary: self.dictionary.as_ref().map(LabelColumn::to_core).transpose()?,
            is_numeric: self.is_numeric,
        })
    }
}

#[derive(FromPyObject)]
pub struct EdgeListSource<'py> {
    endpoints: (LabelColumn<'py>, LabelColumn<'py>),
    weights: Option<InputArray<'py, f64>>,
    nodes: Option<LabelColumn<'py>>,
    directed: Option<bool>,
    layout: String,
    missing_row_count: u64,
    unused_columns: Vec<String>,
    weight_bytes: usize,
    times: Option<TimeColumn<'py>>,
    graph_ids: Option<IdColumn<'py>>,
    units: Option<IdColumn<'py>>,
}

#[derive(FromPyObject)]
pub struct MatrixSource<'py> {
    dimension: usize,
    values: NumericArray<'py>,
    sparse: Option<(IndexArray<'py>, IndexArray<'py>)>,
    transposed: bool,
    labels: Option<LabelColumn<'py>>,
}

#[allow(clippy::large_enum_variant, reason = "only one value exists per graph")]
pub enum InputSource<'py> {
    File(FileSource),
    Edges(EdgeListSource<'py>),
    Matrix(MatrixSource<'py>),
}

impl<'py> FromPyObject<'_, 'py> for InputSource<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        // These strings are the names of the Python classes.
        Ok(match &*object.get_type().name()?.to_cow()? {
            "FileSource" => Self::File(object.extract()?),
            "EdgeListSource" => Self::Edges(object.extract()?),
            _ => Self::Matrix(object.extract()?),
        })
    }
}

impl InputSource<'_> {
    pub fn to_core(&self) -> PyResult<core::InputSource<'_>> {
        Ok(match self {
            Self::File(file) => {
                core::InputSource::File { path: file.path.clone(), partition: file.partition }
            }
            Self::Edges(edges) => core::InputSource::Edges(core::EdgeArrays {
                endpoints: [edges.endpoints.0.to_core()?, edges.endpoints.1.to_core()?],
                weights: edges.weights.as_ref().map(|weights| weights.as_array()),
                times: edges.times.as_ref().map(TimeColumn::to_core).transpose()?,
                ids: [
                    edges.graph_ids.as_ref().map(IdColumn::to_core).transpose()?,
                    edges.units.as_ref().map(IdColumn::to_core).transpose()?,
                ],
                nodes: edges.nodes.as_ref().map(LabelColumn::to_core).transpose()?,
                directedness: match edges.directed {
                    None => core::Directedness::Unspecified,
                    Some(false) => core::Directedness::Symmetric,
                    Some(true) => core::Directedness::Directed,
                },
                layout: edges.layout.clone(),
                precision: netcontrast_core::store::FloatPrecision::from_byte_width(
                    edges.weight_bytes,
                ),
                missing_row_count: edges.missing_row_count,
                unused_columns: edges.unused_columns.clone(),
            }),
            Self::Matrix(matrix) => core::InputSource::Matrix(core::MatrixSource {
                dimension: matrix.dimension,
                storage: match &matrix.sparse {
                    None => core::MatrixStorage::Dense,
                    Some((row_offsets, columns)) => core::MatrixStorage::Csr {
                        row_offsets: row_offsets.to_core()?,
                        columns: columns.to_core()?,
                    },
                },
                values: matrix.values.to_core()?,
                transposed: matrix.transposed,
                labels: matrix.labels.as_ref().map(LabelColumn::to_core).transpose()?,
            }),
        })
    }
}
