//! Checks that any input, with any options, yields a graph or an error, and never a panic or a
//! hang.
#![no_main]

use netcontrast_core::io::{
    ColumnSelector, DuplicatePolicy, InputFormat, Loader, ReadOptions, TransformFunction,
    WeightSelector, WindowLength, WindowOptions,
};
use netcontrast_core::store::{EdgeStore, StoreShape};
use netcontrast_core::{Resources, Result, Runtime};

fn decode_options(option_bits: u8) -> ReadOptions {
    use ColumnSelector::{Index, Name};
    let mut options = ReadOptions::default();
    match option_bits % 16 {
        0 => options.format = Some(InputFormat::Matrix),
        1 => options.format = Some(InputFormat::EdgeList),
        2 => options.columns = Some([Index(2), Index(0)]),
        3 => options.columns = Some([Name("a".into()), Index(1)]),
        4 => options.threshold = Some(0.5),
        5 => options.density = Some(0.5),
        6 => options.weight = WeightSelector::Required,
        7 => options.weight = WeightSelector::Ignored,
        8 => options.weight = WeightSelector::Column(Index(1)),
        9 => options.repeats = Some(DuplicatePolicy::Sum),
        10 => options.transform = Some(TransformFunction::Log),
        choice @ 11..=13 => {
            let length = WindowLength::parse(if choice == 11 { "10" } else { "6h" }).unwrap();
            options.windows = Some(WindowOptions { column: Index(2), length });
            options.time_format = (choice == 13).then(|| "%d/%m/%Y %H:%M%z".into());
        }
        _ => {}
    }
    options.drop_missing = option_bits & 16 != 0;
    options.bipartite = option_bits & 32 != 0;
    options.header = [None, None, Some(true), Some(false)][usize::from(option_bits >> 6)];
    options
}

fn load_graph(option_bits: u8, text: &[u8]) -> Result<()> {
    let resources =
        Resources { thread_count: 1, memory_bytes: 1 << 28, spill_dir: std::env::temp_dir() };
    let runtime = Runtime::new(&resources, &|_, _| true);
    let loader = Loader::new(&runtime, decode_options(option_bits), 1, None)?;
    loader.add_stream(&runtime, 0, "input", text)?;
    let (metadata, edges) = loader.finish(&runtime)?;
    let vertex_count =
        metadata.vertex_set.validate_and_count_vertices()?.non_isolated_count as usize;
    let directed = metadata.resolve_directed(None)?;
    let shape = StoreShape { graph_count: metadata.graphs.len(), directed, vertex_count };
    EdgeStore::new(&runtime, metadata.build_schema(shape), edges)?.merge_edges(&runtime).map(drop)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [option_bits, text @ ..] = bytes {
        let _ = load_graph(*option_bits, text);
    }
});
