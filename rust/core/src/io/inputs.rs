//! Opens inputs and dispatches them to the text, array and matrix readers.

use super::arrays::{DictionaryIds, EdgeArrays};
use super::loader::Loader;
use super::matrix::MatrixReader;
use super::matrix_source::MatrixSource;
use super::sink::EdgeSink;
use super::text;
use crate::{Result, Runtime};
use itertools::Itertools;
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;

/// The data of one input.
#[allow(clippy::large_enum_variant, reason = "only one value exists per input")]
pub enum InputSource<'a> {
    /// A text file, of which byte range `partition.0` of `partition.1` is read. Partition 0 reads
    /// the whole file if it cannot be split.
    File {
        path: PathBuf,
        partition: (u64, u64),
    },
    Edges(EdgeArrays<'a>),
    Matrix(MatrixSource<'a>),
}

/// A named source of some or all of the edges of graph number `graph`.
pub struct GraphInput<'a> {
    pub graph: usize,
    pub name: String,
    pub source: InputSource<'a>,
}

/// The work that remains after an input is opened, to be split into parallel tasks.
enum PendingRead<'a> {
    Done,
    Text(text::EdgeListFile),
    Edges(&'a EdgeArrays<'a>, DictionaryIds),
    Matrix(MatrixReader<'a>),
}

impl Loader {
    /// Reads a stream of text on the calling thread.
    pub fn add_stream(
        &self,
        runtime: &Runtime,
        graph: usize,
        name: &str,
        stream: impl Read,
    ) -> Result<()> {
        self.with_sink(runtime, graph, |sink| {
            sink.worker.statistics_mut().name = name.to_owned();
            text::read_stream(sink, name, stream)
        })
    }

    /// Reads `inputs` in parallel. Small and compressed inputs are read completely when opened.
    pub fn add_inputs<'a>(&self, runtime: &Runtime, inputs: &'a [GraphInput<'a>]) -> Result<()> {
        let get_unlabelled_dimension = |input: &GraphInput| match &input.source {
            InputSource::Matrix(MatrixSource { dimension, labels: None, .. }) => {
                Some(*dimension as u64)
            }
            _ => None,
        };
        if inputs.iter().map(|input| input.graph).eq(0..self.min_graph_count)
            && let Ok(Some(dimension)) =
                inputs.iter().map(get_unlabelled_dimension).all_equal_value()
        {
            self.known_vertex_count.get_or_init(|| dimension);
        }
        let pending_reads = runtime.map(inputs.iter(), |input| {
            self.with_sink(runtime, input.graph, |sink| open_input(sink, input))
        })?;
        let tasks = (inputs.iter().zip(&pending_reads)).flat_map(|(input, pending_read)| {
            pending_read
                .split_into_tasks()
                .into_iter()
                .map(move |range| (input, pending_read, range))
        });
        runtime.map(tasks.collect_vec().into_iter(), |(input, pending_read, range)| {
            self.with_sink(runtime, input.graph, |sink| {
                pending_read.read_range(sink, &input.name, range)
            })
        })?;
        Ok(())
    }
}

fn open_input<'a>(sink: &mut EdgeSink, input: &'a GraphInput<'a>) -> Result<PendingRead<'a>> {
    sink.worker.statistics_mut().name.clone_from(&input.name);
    let add_location = |error: crate::Error| error.with_location(&input.name);
    Ok(match &input.source {
        InputSource::File { path, partition } => {
            text::open_file(sink, &input.name, path, *partition)?
                .map_or(PendingRead::Done, PendingRead::Text)
        }
        InputSource::Edges(arrays) => {
            PendingRead::Edges(arrays, arrays.open(sink).map_err(add_location)?)
        }
        InputSource::Matrix(matrix) => MatrixReader::open(sink, matrix)
            .map_err(add_location)?
            .map_or(PendingRead::Done, PendingRead::Matrix),
    })
}

impl PendingRead<'_> {
    fn split_into_tasks(&self) -> Vec<Range<u64>> {
        match self {
            Self::Done => Vec::new(),
            Self::Text(file) => file.split_into_ranges(),
            Self::Edges(arrays, _) => arrays.split_into_tasks(),
            Self::Matrix(reader) => reader.split_into_tasks(),
        }
    }

    fn read_range(&self, sink: &mut EdgeSink, name: &str, range: Range<u64>) -> Result<()> {
        let rows = range.start as usize..range.end as usize;
        match self {
            Self::Done => Ok(()),
            Self::Text(file) => file.read_range(sink, name, range),
            Self::Edges(arrays, dictionary_ids) => arrays
                .read_rows(sink, dictionary_ids, rows)
                .map_err(|error| error.with_location(name)),
            Self::Matrix(reader) => {
                reader.read_rows(sink, rows).map_err(|error| error.with_location(name))
            }
        }
    }
}
