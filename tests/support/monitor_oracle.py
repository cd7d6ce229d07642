"""Reference implementation of the monitor's measures. A graph is a dict of edge weights."""

import math
import statistics


def compute_strengths(graph):
    strengths = {}
    for pair, weight in graph.items():
        for vertex in pair:
            strengths[vertex] = strengths.get(vertex, 0) + abs(weight)
    return strengths


def compute_total_weight(graph):
    return sum(map(abs, graph.values()))


def select_inliers(graph):
    weights = sorted(map(abs, graph.values()), reverse=True)
    return [weight for weight in weights if weight <= 10 * weights[min(5, len(weights) // 4)]]


def select_heavy_edges(graph):
    weights = sorted(map(abs, graph.values()))
    rank = min(len(weights) // 4, max(8, len(weights) // 40))
    while weights and (median := sum(w <= 10 * weights[rank] for w in weights) // 2) > rank:
        rank = median
    return {pair: abs(weight) for pair, weight in graph.items() if abs(weight) > 10 * weights[rank]}


def find_persistent_edges(graph, baseline):
    """Returns the baseline weight of each persistent edge, and the number of heavy edges."""
    heavy_edges, persistent = [select_heavy_edges(past) for past in baseline if past], {}
    for pair in graph:
        weights = [heavy[pair] for heavy in heavy_edges if pair in heavy]
        if len(weights) > sum(pair in past for past in baseline) / 2:
            persistent[pair] = statistics.median(weights)
    return persistent, max(len(persistent), statistics.median(map(len, heavy_edges or [()])))


def limit_weights(graph, baseline):
    """Returns `graph` with its largest weights capped or rescaled, and its weight scale."""
    if not graph:
        return {}, 1
    persistent, heavy_count = find_persistent_edges(graph, baseline)
    inliers = select_inliers({pair: graph[pair] for pair in graph.keys() - persistent})
    mean = statistics.fmean(inliers)
    cap = max(sum(inliers) / 8, 50 * mean, max(inliers))
    caps = dict.fromkeys(graph, cap)
    for pair, baseline_weight in persistent.items():
        fraction = max(baseline_weight / statistics.fmean(persistent.values()), 1) / heavy_count
        level = min(max(fraction * max(sum(inliers) / 2, 50 * mean), 2 * mean), cap)
        caps[pair] = level * min(abs(graph[pair]) / baseline_weight, 8)
    limited = {pair: min(abs(weight), caps[pair]) for pair, weight in graph.items()}
    return limited, sum(weight**2 for weight in inliers) / sum(inliers)


def compute_anscombe_residual(observed, expected):
    return 2 * math.sqrt(observed + 3 / 8) - 2 * math.sqrt(expected + 3 / 8)


def compute_measures(current, earlier, window):
    """Returns the measures of the graph `current` against the last `window` of `earlier`.

    The measures whose names start with `by_` are dicts with a value for every vertex.
    """
    series, first_index = [*earlier, current], max(len(earlier) - window, 0)
    history = [graph for graph in earlier[first_index:] if graph]
    root_frequencies = {}
    for pair in current.keys() - find_persistent_edges(current, history)[0]:
        frequency = sum(pair in graph for graph in history) / max(len(history), 1)
        for vertex in pair:
            root_frequencies.setdefault(vertex, []).append(math.sqrt(frequency))
    recurrence = sum(map(statistics.fmean, root_frequencies.values()))
    *limited, (current, current_scale) = (
        limit_weights(series[index], series[max(index - window, 0) : index])
        for index in range(first_index, len(series))
    )
    history = [graph for graph, _ in limited if graph]
    weight_scale = statistics.median(
        [scale for graph, scale in limited if graph] or [current_scale]
    )
    measures = {
        "edge_count": len(current),
        "total_weight": compute_total_weight(current),
        "weight_scale": weight_scale,
        "active_vertex_count": len(root_frequencies),
        "familiarity_sum": recurrence if current and history else None,
        "by_novelty": {
            vertex: len(values) - sum(values) for vertex, values in root_frequencies.items()
        },
        "by_relative_degree": {},
        "by_absolute_degree": {},
    }
    if not history:
        return measures
    trimmed_count = min(2, len(history) // 4)
    retained_count = len(history) - trimmed_count
    totals = [compute_total_weight(graph) / weight_scale for graph in history]
    current_total = compute_total_weight(current) / weight_scale
    median_total = statistics.median(totals)
    capped_total = sum(min(total, median_total) for total in totals) - trimmed_count * median_total
    current_strengths = compute_strengths(current)
    past_strengths = list(map(compute_strengths, history))
    for vertex in set(current_strengths).union(*past_strengths):
        degrees = [strengths.get(vertex, 0) / weight_scale for strengths in past_strengths]
        observations = list(zip(degrees, totals, strict=True))
        capped = sorted(degree * min(1, median_total / total) for degree, total in observations)
        relative_strength = sum(capped[:retained_count]) / capped_total
        squared_residuals = sorted(
            compute_anscombe_residual(degree, relative_strength * total) ** 2
            for degree, total in observations
        )
        residual_sd = math.sqrt(max(statistics.fmean(squared_residuals[:retained_count]), 1))
        current_degree = current_strengths.get(vertex, 0) / weight_scale
        for name, total in (
            ("by_relative_degree", current_total),
            ("by_absolute_degree", median_total),
        ):
            residual = compute_anscombe_residual(current_degree, relative_strength * total)
            measures[name][vertex] = abs(residual) / residual_sd
    return measures
