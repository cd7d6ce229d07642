//! Converts networkx's dict-of-dicts adjacency structure to edge arrays.

use crate::arrays::OutputArray;
use crate::context::InputError;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};

/// The source indices, the target indices, and the attribute values if any edge has the attribute.
type EdgeColumns<'py> =
    (OutputArray<'py, u32>, OutputArray<'py, u32>, Option<Vec<Option<Bound<'py, PyAny>>>>);

/// Returns `mapping` as a `dict`. Other mapping types, which graph views use, are copied.
fn to_dict(mapping: Bound<PyAny>) -> PyResult<Bound<PyDict>> {
    if mapping.is_exact_instance_of::<PyDict>() {
        return Ok(mapping.cast_into()?);
    }
    Ok(mapping.py().get_type::<PyDict>().call1((mapping,))?.cast_into()?)
}

/// Maps each vertex to its index. Small integers use a vector, which avoids the three cache misses
/// of a dictionary lookup.
struct VertexIndex<'py> {
    by_object: Bound<'py, PyDict>,
    by_small_integer: Vec<Option<u32>>,
}

fn as_index(vertex: &Bound<PyAny>) -> Option<usize> {
    usize::try_from(vertex.cast_exact::<PyInt>().ok()?.extract::<i64>().ok()?).ok()
}

impl<'py> VertexIndex<'py> {
    fn new(adjacency: &Bound<'py, PyDict>) -> PyResult<Self> {
        let (by_object, mut by_small_integer) =
            (PyDict::new(adjacency.py()), vec![None; 2 * adjacency.len()]);
        for (index, vertex) in (0u32..).zip(adjacency.keys()) {
            if let Some(slot) = as_index(&vertex).and_then(|value| by_small_integer.get_mut(value))
            {
                *slot = Some(index);
            }
            by_object.set_item(vertex, index)?;
        }
        Ok(Self { by_object, by_small_integer })
    }

    fn get_index(&self, vertex: &Bound<PyAny>) -> PyResult<u32> {
        if let Some(&Some(index)) =
            as_index(vertex).and_then(|value| self.by_small_integer.get(value))
        {
            return Ok(index);
        }
        match self.by_object.get_item(vertex)? {
            Some(index) => index.extract(),
            None => Err(InputError::new_err(format!(
                "edge endpoint {vertex:?} is not a vertex of the graph"
            ))),
        }
    }
}

/// Extracts the edges of `adjacency`, where `adjacency[u][v]` holds the attributes of an edge or,
/// if `is_multigraph`, a mapping to the attributes of each parallel edge. An undirected edge is
/// returned once.
#[pyfunction]
pub fn extract_adjacency_edges<'py>(
    py: Python<'py>,
    adjacency: Bound<'py, PyDict>,
    directed: bool,
    is_multigraph: bool,
    attribute: Option<Bound<'py, PyAny>>,
) -> PyResult<EdgeColumns<'py>> {
    let (mut sources, mut targets, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (vertex_index, mut edges) = (VertexIndex::new(&adjacency)?, Vec::new());
    let mut items = Vec::new();
    for (source, neighbours) in (0u32..).zip(adjacency.values()) {
        py.check_signals()?;
        // Keys and values are scattered in memory. Collecting them first touches them in a short
        // loop, in which more cache misses overlap.
        items.extend(to_dict(neighbours)?);
        for (neighbour, edge) in items.drain(..) {
            let target = vertex_index.get_index(&neighbour)?;
            if !directed && target < source {
                continue;
            }
            match is_multigraph {
                true => edges.extend(to_dict(edge)?.values()),
                false => edges.push(edge),
            }
            for edge in edges.drain(..) {
                if let Some(name) = &attribute
                    && let attributes = to_dict(edge)?
                    && !attributes.is_empty()
                    && let Some(value) = attributes.get_item(name)?
                {
                    values.resize(sources.len(), None);
                    values.push(Some(value));
                }
                sources.push(source);
                targets.push(target);
            }
        }
    }
    let values = (!values.is_empty()).then(|| {
        values.resize(sources.len(), None);
        values
    });
    Ok((sources.into_pyarray(py), targets.into_pyarray(py), values))
}
