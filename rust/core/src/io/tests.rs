//! Checks that weight lookups in the dense stores match the input matrices.

use super::{
    GraphInput, InputSource, Loader, MatrixSource, MatrixStorage, NumericArray, ReadOptions,
};
use crate::hash::mix_bits;
use crate::store::{EdgeStore, StoreShape};
use crate::testing::{create_runtime, create_seeded_config};
use proptest::prelude::*;

fn check_dense_lookups(dimension: usize, level_count: u64, directed: bool, seed: u64) {
    // The last graph is symmetric. Vertex 0 is isolated, so vertex indices differ from rows.
    let compute_entry = |graph: usize, source: usize, target: usize| {
        let endpoints = if directed && graph < 2 {
            [source, target]
        } else {
            [source.min(target), source.max(target)]
        };
        let level =
            mix_bits(seed ^ (graph << 16 | endpoints[0] << 8 | endpoints[1]) as u64) % level_count;
        if endpoints.contains(&0) {
            0.0
        } else {
            level.max((source.abs_diff(target) == 1).into()) as f64
        }
    };
    let matrices = [0, 1, 2].map(|graph| {
        Vec::from_iter(
            (0..dimension * dimension)
                .map(|index| compute_entry(graph, index / dimension, index % dimension)),
        )
    });
    let inputs = Vec::from_iter(matrices.iter().enumerate().map(|(graph, values)| {
        let (storage, values) = (MatrixStorage::Dense, NumericArray::F64(values));
        let matrix = MatrixSource { dimension, storage, values, transposed: false, labels: None };
        GraphInput { graph, name: String::new(), source: InputSource::Matrix(matrix) }
    }));
    let runtime = create_runtime(1);
    let loader = Loader::new(&runtime, ReadOptions::default(), 3, None).unwrap();
    loader.add_inputs(&runtime, &inputs).unwrap();
    let (metadata, edges) = loader.finish(&runtime).unwrap();
    let shape = StoreShape { graph_count: 3, directed, vertex_count: dimension - 1 };
    let store = EdgeStore::new(&runtime, metadata.build_schema(shape), edges).unwrap();
    let vertex_indices = || 0..dimension as u32 - 1;
    let arcs = Vec::from_iter(
        vertex_indices()
            .flat_map(|source| vertex_indices().map(move |target| [source, target]))
            .filter(|[source, target]| source != target),
    );
    let mut weights = vec![f64::NAN; 3 * arcs.len()];
    store.gather_weights(&runtime, &arcs, &mut weights).unwrap();
    let expected = (0..3).flat_map(|graph| {
        arcs.iter().map(move |&[source, target]| (graph, source as usize, target as usize))
    });
    assert_eq!(
        weights,
        Vec::from_iter(expected.map(|(graph, source, target)| compute_entry(
            graph,
            source + 1,
            target + 1
        )))
    );
}

proptest! {
    #![proptest_config(create_seeded_config(32))]

    #[test]
    fn dense_store_returns_the_weight_of_every_arc(
        dimension in 12..40usize,
        level_count in 2..5u64,
        directed: bool,
        seed: u64,
    ) {
        check_dense_lookups(dimension, level_count, directed, seed);
    }
}
