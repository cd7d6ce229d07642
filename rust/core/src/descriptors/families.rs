//! Computes the requested families of descriptors, and only the intermediate results they need.

use super::batches::{GraphSize, map_graphs};
use super::connectivity::Connectivity;
use super::graph::{NamedValues, SimpleGraph};
use super::jackknife::Jackknife;
use super::scheduler::Scheduler;
use super::triangles::Triangles;
use super::{cores, cycles, degrees, distances, sampling, walks};
use crate::error::bail;
use crate::runtime::get_or_try_init;
use crate::store::EdgeStore;
use crate::{Result, Runtime};
use std::sync::OnceLock;

fn describe_graph(
    scheduler: Scheduler,
    graph: &SimpleGraph,
    families: &[String],
) -> Result<NamedValues> {
    let cells = (OnceLock::new(), OnceLock::new(), OnceLock::new(), OnceLock::new());
    let get_triangles = || get_or_try_init(&cells.0, || Triangles::count(scheduler, graph));
    let get_adjacency = || get_or_try_init(&cells.1, || graph.build_adjacency(scheduler));
    let get_connectivity =
        || get_or_try_init(&cells.2, || Connectivity::compute(scheduler, get_adjacency()?));
    let get_colours =
        || get_or_try_init(&cells.3, || sampling::compute_colours(scheduler, get_adjacency()?));
    let mut values = Vec::new();
    for family in families {
        values.extend(match family.as_str() {
            "size" => degrees::describe_size(graph),
            "degree" => degrees::describe_degrees(scheduler, graph)?,
            "triangle" => get_triangles()?.describe(scheduler, graph)?,
            "cycle" => cycles::describe_cycles(
                scheduler,
                graph,
                get_adjacency()?,
                get_triangles()?,
                get_connectivity()?,
                get_colours()?,
            )?,
            "distance" => distances::describe_distances(
                scheduler,
                graph,
                get_adjacency()?,
                get_connectivity()?,
                get_colours()?,
            )?,
            "core" => cores::describe_cores(scheduler, graph, get_adjacency()?)?,
            "walk" => walks::describe_walks(scheduler, graph, get_adjacency()?, get_triangles()?)?,
            _ => bail!("families must contain descriptor families; got {family:?}"),
        });
    }
    Ok(values)
}

/// Returns the descriptors in `families` of each graph of `store`.
pub fn compute_descriptors(
    runtime: &Runtime,
    store: &EdgeStore,
    sizes: &[GraphSize],
    families: &[String],
) -> Result<Vec<NamedValues>> {
    map_graphs(runtime, store, sizes, |scheduler, graph| describe_graph(scheduler, graph, families))
}

/// Returns the jackknife of each graph of `store`. Its values are finite from 4 vertices.
pub fn compute_jackknives(
    runtime: &Runtime,
    store: &EdgeStore,
    sizes: &[GraphSize],
) -> Result<Vec<Jackknife>> {
    map_graphs(runtime, store, sizes, Jackknife::compute)
}
