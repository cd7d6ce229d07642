"""A set-based diff, independent of the edge store."""

import collections
import math


def get_sort_key(labels):
    return [(isinstance(label, str), label) for label in labels]


def collect_edges(rows, directed, typed, weighted):
    """Maps each edge to the sum of its weights. Rows are `(source, target, type, weight)`."""
    edges = collections.defaultdict(float)
    for *endpoints, edge_type, weight in rows:
        if not directed:
            endpoints.sort(key=lambda label: get_sort_key([label]))
        if endpoints[0] != endpoints[1]:
            edges[(*endpoints, *[edge_type] * typed)] += weight
    return {
        edge: weight if weighted else 1.0
        for edge, weight in edges.items()
        if weight or not weighted
    }


def classify_edges(old, new):
    common = old.keys() & new.keys()
    changed = {edge for edge in common if old[edge] != new[edge]}
    return {"added": new.keys() - common, "removed": old.keys() - common, "changed": changed}


def list_rows(table):
    return list(zip(*table.values(), strict=True))


def summarize_edges(old, new):
    """Returns the old, new, added, removed, changed and common counts, and the Jaccard index."""
    common_count, union_count = len(old.keys() & new.keys()), len(old.keys() | new.keys())
    change_counts = map(len, classify_edges(old, new).values())
    jaccard = common_count / union_count if union_count else 1.0
    return len(old), len(new), *change_counts, common_count, jaccard


def rank_vertices(old, new):
    def count_degrees(edges):
        return collections.Counter(vertex for edge in edges for vertex in edge[:2])

    changes = classify_edges(old, new).values()
    union, differing = old.keys() | new.keys(), set().union(*changes)
    degrees, change_counts = count_degrees(union), count_degrees(differing)
    columns = list(map(count_degrees, (old, new, *changes)))
    rows = []
    for vertex, count in change_counts.items():
        excess = count - len(differing) / len(union) * degrees[vertex]
        rows.append(
            (vertex, *(column[vertex] for column in columns), excess / math.sqrt(degrees[vertex]))
        )
    return sorted(rows, key=lambda row: (-row[-1], -sum(row[3:6]), get_sort_key(row[:1])))


def assert_diff_equals_oracle(result, old, new, edge_types=None):
    """`old` and `new` come from `collect_edges`."""
    names = ("n_old", "n_new", "n_added", "n_removed", "n_changed", "n_common", "jaccard")
    assert tuple(getattr(result, name) for name in names) == summarize_edges(old, new)
    assert result.report.n_edges == ((len(old),), (len(new),))
    is_weighted = bool({*old.values(), *new.values()} - {1.0})
    for kind, edges in classify_edges(old, new).items():
        sides = {"added": [new], "removed": [old], "changed": [old, new]}[kind] * is_weighted
        expected = [
            (*edge, *(side[edge] for side in sides)) for edge in sorted(edges, key=get_sort_key)
        ]
        assert list_rows(result.table(kind)) == expected
        assert list_rows(result.table(kind, limit=3)) == expected[:3]
    expected = rank_vertices(old, new)
    assert list_rows(result.table("vertices")) == expected
    assert list_rows(result.table("vertices", limit=2)) == expected[:2]
    if edge_types is not None:
        expected = [
            (
                name,
                *summarize_edges(
                    *({edge: side[edge] for edge in side if edge[2] == name} for side in (old, new))
                ),
            )
            for name in sorted(edge_types, key=lambda name: get_sort_key([name]))
        ]
        assert list_rows(result.table("edge_types")) == expected
