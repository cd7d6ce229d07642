//! Random test graphs, and naive reference computations that several test modules share.

use super::model::NuisanceModel;
use super::view::StoreView;
use crate::hash::mix_bits;
use crate::io::{
    GraphInput, InputSource, Loader, MatrixSource, MatrixStorage, NumericArray, ReadOptions,
};
use crate::store::{EdgeStore, StoreShape};
use crate::{Resources, Runtime};
use itertools::{Itertools, iproduct};
use proptest::prelude::*;

/// The parameters of a collection of random graphs.
#[derive(Clone, Copy, Debug)]
pub struct GraphSpec {
    pub shape: StoreShape,
    pub weighted: bool,
    /// The reciprocal of the edge probability.
    pub sparsity: u64,
    /// Whether a memory limit of one byte forces the sparse store and spilling to disk.
    pub low_memory: bool,
    pub seed: u64,
}

/// One arc's matrix entry, endpoints and value in each graph.
pub struct TestArc {
    pub row: usize,
    pub column: usize,
    pub endpoints: [u32; 2],
    pub values: Vec<f64>,
}

pub struct TestGraphs {
    pub runtime: Runtime<'static>,
    pub view: StoreView,
    /// Every possible arc in row-major order, with weights divided by the maximum weight.
    pub arcs: Vec<TestArc>,
}

pub fn generate_specs(graph_counts: &'static [usize]) -> impl Strategy<Value = GraphSpec> {
    let sizes = (prop::sample::select(graph_counts), 5..14usize, 2..12u64);
    (sizes, any::<([bool; 3], u64)>()).prop_map(|(sizes, (flags, seed))| {
        let ((graph_count, vertex_count, sparsity), [directed, weighted, low_memory]) =
            (sizes, flags);
        let shape = StoreShape { graph_count, directed, vertex_count };
        GraphSpec { shape, weighted, sparsity, low_memory, seed }
    })
}

impl GraphSpec {
    /// Graph 0 contains a path with the maximum weight, so that no vertex is isolated.
    fn generate_weight(&self, graph: usize, i: usize, j: usize) -> f64 {
        let (i, j) = if self.shape.directed { (i, j) } else { (i.min(j), i.max(j)) };
        let hash = mix_bits(self.seed ^ (graph << 40 | i << 20 | j) as u64);
        let weight = match () {
            () if graph == 0 && j == i + 1 => 5,
            () if i != j && hash.is_multiple_of(self.sparsity) => 1 + (hash >> 32) % 5,
            () => 0,
        };
        if self.weighted { weight as f64 } else { weight.min(1) as f64 }
    }

    pub fn load_graphs(&self) -> TestGraphs {
        let StoreShape { graph_count, directed, vertex_count: n } = self.shape;
        let matrices = Vec::from_iter((0..graph_count).map(|graph| {
            iproduct!(0..n, 0..n).map(|(i, j)| self.generate_weight(graph, i, j)).collect_vec()
        }));
        let inputs = Vec::from_iter(matrices.iter().enumerate().map(|(graph, values)| {
            let (storage, values) = (MatrixStorage::Dense, NumericArray::F64(values));
            let matrix =
                MatrixSource { dimension: n, storage, values, transposed: false, labels: None };
            GraphInput { graph, name: String::new(), source: InputSource::Matrix(matrix) }
        }));
        let memory_bytes = if self.low_memory { 1 } else { 1 << 30 };
        let resources =
            Resources { thread_count: 2, memory_bytes, spill_dir: std::env::temp_dir() };
        let runtime = Runtime::new(&resources, &|_, _| true);
        let loader = Loader::new(&runtime, ReadOptions::default(), graph_count, None).unwrap();
        loader.add_inputs(&runtime, &inputs).unwrap();
        let (metadata, edges) = loader.finish(&runtime).unwrap();
        let store = EdgeStore::new(&runtime, metadata.build_schema(self.shape), edges).unwrap();
        let max_weight = if self.weighted { 5.0 } else { 1.0 };
        let arcs = iproduct!(0..n, 0..n).filter(|&(i, j)| if directed { i != j } else { i < j });
        let arcs = arcs.map(|(i, j)| TestArc {
            row: i,
            column: j + usize::from(directed) * n,
            endpoints: [i as u32, j as u32],
            values: matrices.iter().map(|matrix| matrix[i * n + j] / max_weight).collect(),
        });
        TestGraphs { runtime, view: StoreView::new(store.into()), arcs: arcs.collect() }
    }
}

impl TestGraphs {
    /// Returns each matrix row's sum of `compute_term` over its arcs.
    pub fn sum_rows(&self, compute_term: impl Fn(&TestArc) -> f64) -> Vec<f64> {
        self.build_matrix(compute_term).iter().map(|row| row.iter().sum()).collect()
    }

    /// Returns the dense symmetric matrix that has `compute_entry` at each arc.
    pub fn build_matrix(&self, compute_entry: impl Fn(&TestArc) -> f64) -> Vec<Vec<f64>> {
        let dimension = self.view.shape.matrix_dimension();
        let mut matrix = vec![vec![0.0; dimension]; dimension];
        for arc in &self.arcs {
            matrix[arc.row][arc.column] = compute_entry(arc);
            matrix[arc.column][arc.row] = matrix[arc.row][arc.column];
        }
        matrix
    }
}

pub fn create_intercept_model(graph_count: usize) -> NuisanceModel {
    NuisanceModel::new((0..graph_count as u32).collect(), vec![0; graph_count], Vec::new())
}

/// Returns `len` pseudorandom values in `[-1, 1)`.
pub fn generate_vector(seed: u64, len: usize) -> Vec<f64> {
    let hashes = (1..=len as u64).map(|index| mix_bits(mix_bits(seed).wrapping_add(index)));
    hashes.map(|hash| hash as i64 as f64 / 2f64.powi(63)).collect()
}

pub fn compute_dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip_eq(right).map(|(a, b)| a * b).sum()
}

pub fn multiply_matrix(matrix: &[Vec<f64>], vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| compute_dot(row, vector)).collect()
}

pub fn subtract_mean(values: &[f64]) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}

pub fn normalize_vector(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value / compute_dot(values, values).sqrt()).collect()
}

/// Returns the operator norm of a symmetric matrix, by repeated squaring.
pub fn compute_operator_norm(mut matrix: Vec<Vec<f64>>) -> f64 {
    let mut operator_norm = 1.0;
    for step in 0..20 {
        let frobenius_norm = matrix.iter().map(|row| compute_dot(row, row)).sum::<f64>().sqrt();
        if frobenius_norm == 0.0 {
            return 0.0;
        }
        operator_norm *= frobenius_norm.powf(0.5f64.powi(step));
        matrix.iter_mut().flatten().for_each(|entry| *entry /= frobenius_norm);
        matrix = matrix.iter().map(|row| multiply_matrix(&matrix, row)).collect();
    }
    operator_norm
}

/// Returns the number of pairs in the connected component of `vertex`, by flood fill.
pub fn count_component_pairs(pairs: &[[u32; 2]], vertex: u32) -> usize {
    let (mut frontier, mut unvisited) = (vec![vertex], pairs.to_vec());
    while let Some(vertex) = frontier.pop() {
        frontier.extend(unvisited.extract_if(.., |pair| pair.contains(&vertex)).flatten());
    }
    pairs.len() - unvisited.len()
}

/// Asserts that the lengths are equal, and that the values agree to `tolerance * (1 + |expected|)`.
#[track_caller]
pub fn assert_close(
    actual: impl IntoIterator<Item = f64>,
    expected: impl IntoIterator<Item = f64>,
    tolerance: f64,
) {
    for (index, (actual, expected)) in actual.into_iter().zip_eq(expected).enumerate() {
        let is_close = (actual - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(is_close, "element {index}: expected {expected}; got {actual}");
    }
}
