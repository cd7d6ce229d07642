//! Property tests that compare the fast parsers with the general parser and with the generated
//! edges.

use super::chunks::{ChunkReader, ParseError};
use super::detect::{FileFormat, detect_format};
use super::edge_format::EdgeListFormat;
use super::edges::{self, RowParser};
use crate::io::sink::EdgeSink;
use crate::io::{Loader, ReadOptions, TransformFunction};
use crate::store::{EdgeStore, StoreShape};
use crate::{Resources, Runtime};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeSet;

type EdgeSet = BTreeSet<(String, String)>;

/// Returns the directed edges that `read` parses from `text`, or its error message.
fn collect_edges(
    text: &[u8],
    chunk_bytes: usize,
    read: impl Fn(&mut EdgeSink, &mut ChunkReader<&[u8]>) -> Result<(), ParseError>,
) -> Result<EdgeSet, String> {
    let resources =
        Resources { thread_count: 1, memory_bytes: 1 << 30, spill_dir: std::env::temp_dir() };
    let runtime = Runtime::new(&resources, &|_, _| true);
    let options =
        ReadOptions { transform: Some(TransformFunction::Binary), ..ReadOptions::default() };
    let loader = Loader::new(&runtime, options, 2, None).unwrap();
    let mut chunks = ChunkReader::with_chunk_bytes(text, chunk_bytes);
    let result = loader.with_sink(&runtime, 0, |sink| {
        read(sink, &mut chunks).map_err(|error| chunks.add_location(error, "text", 0))
    });
    result.map_err(|error| error.to_string())?;
    let (metadata, batches) = loader.finish(&runtime).unwrap();
    let labels: Vec<_> = metadata
        .vertex_set
        .iter_non_isolated_labels(&runtime)
        .unwrap()
        .map(|label| label.to_string())
        .collect();
    let shape = StoreShape { graph_count: 2, directed: true, vertex_count: labels.len() };
    let mut edges = EdgeSet::new();
    for &[key, mask] in EdgeStore::new(&runtime, metadata.build_schema(shape), batches)
        .unwrap()
        .merge_edges(&runtime)
        .unwrap()
        .records
        .as_chunks()
        .0
    {
        let [low, high] = [key >> 32, key & 0xffff_ffff]
            .map(|vertex_index| labels[vertex_index as usize].clone());
        edges.extend((mask & 1 != 0).then(|| (low.clone(), high.clone())));
        edges.extend((mask & 4 != 0).then_some((high, low)));
    }
    Ok(edges)
}

fn detect_edge_list_format(sample: &str) -> EdgeListFormat {
    match detect_format(&mut ChunkReader::new(sample.as_bytes()), "", &ReadOptions::default())
        .ok()
        .map(|detected| detected.format)
    {
        Some(FileFormat::EdgeList(format)) => *format,
        _ => panic!("expected {sample:?} to be detected as an edge list"),
    }
}

fn read_line_by_line(
    sink: &mut EdgeSink,
    format: &EdgeListFormat,
    chunks: &mut ChunkReader<&[u8]>,
) -> Result<(), ParseError> {
    let parser = RowParser::new(format, sink.options());
    chunks.for_each_line(sink.runtime, |line| {
        parser.parse_general_row(line, &mut Vec::new(), sink.batch)
    })?;
    Ok(sink.commit_batch()?)
}

fn generate_chunk_sizes() -> impl Strategy<Value = usize> {
    prop_oneof![1usize..40, 500usize..5000]
}

fn generate_irregular_fields() -> impl Strategy<Value = Vec<u8>> {
    let pattern = r##"[0-9]{1,21}|0[0-9]|0[0-9]{9}|-[0-9]|[0-9]\.0|[a-c]{1,30}|"[a ,;]{0,3}"|"a""b"|[ "#%,;\t\x1a\u{a0}é0]{0,3}|from|to|NA|\\N|#from"##;
    prop_oneof![20 => pattern.prop_map(String::into_bytes), 1 => Just(vec![b'a', 0xff])]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fast_parsers_match_general_parser(
        (sample, field_count) in prop::sample::select(vec![("1 2\n", 2), ("a b\n", 2), ("from to\n1 2\n", 2), ("1 2 3\n", 3), ("x to from weight\n1 1 2 1\n", 4), ("to weight from\na 1 b\n", 3)]),
        separator in prop::sample::select(vec![" ", "\t", ",", ";"]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        numbers in prop::collection::vec(1u32..40_000_000, 0..500),
        shift in 0u32..24,
        scale in prop::sample::select(vec![1, 1, 400_000_000_007u64]),
        irregular_fields in prop::collection::vec((any::<prop::sample::Index>(), generate_irregular_fields()), 0..4),
        chunk_bytes in generate_chunk_sizes(),
    ) {
        let format = detect_edge_list_format(&sample.replace(' ', separator));
        let mut fields: Vec<_> = numbers.iter().map(|number| (scale * u64::from(1 + (number >> shift))).to_string().into_bytes()).collect();
        fields.truncate(fields.len() / field_count * field_count);
        for (index, irregular_field) in irregular_fields.into_iter().filter(|_| numbers.len() >= field_count) {
            *index.get_mut(&mut fields) = irregular_field;
        }
        let rows: Vec<_> = fields.chunks(field_count).map(|row| row.join(separator.as_bytes())).collect();
        let text = rows.join(line_end.as_bytes());
        prop_assert_eq!(
            collect_edges(&text, chunk_bytes, |sink, chunks| edges::read_edge_list(sink, &format, chunks)),
            collect_edges(&text, 1 << 20, |sink, chunks| read_line_by_line(sink, &format, chunks))
        );
    }

    #[test]
    fn short_decimals_are_parsed_exactly(prefix in "[0-9. ]{8}", field in "[0-9]{0,5}[.0-9e+ :-]{0,2}[0-9]{0,5}") {
        let text = format!("{prefix}{field}");
        let is_short = field.len() <= 8 && field.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit());
        let expected = field.parse::<f64>().ok().filter(|_| is_short);
        prop_assert_eq!(super::weights::parse_short_decimal(text.as_bytes(), 8..text.len()), expected);
    }

    #[test]
    fn integer_labels_round_trip(
        rows in prop::collection::vec((any::<u64>(), any::<u64>()), 0..300),
        shift in prop_oneof![0u32..64, 38u32..64],
        line_end in prop::sample::select(vec!["\n", "\r\n"]),
        chunk_bytes in generate_chunk_sizes(),
    ) {
        let rows: Vec<_> = rows.iter().map(|(from, to)| ((from >> shift).to_string(), (to >> shift).to_string())).collect();
        let text: String = rows.iter().map(|(from, to)| format!("{from} {to}{line_end}")).collect();
        let expected = rows.into_iter().filter(|(from, to)| from != to).collect();
        let format = detect_edge_list_format("1 2\n");
        prop_assert_eq!(collect_edges(text.as_bytes(), chunk_bytes, |sink, chunks| edges::read_edge_list(sink, &format, chunks)), Ok(expected));
    }
}
