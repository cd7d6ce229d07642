"""Access to the internal edge null distribution."""

from netcontrast._design import TwoGroups
from netcontrast._edge_null.distribution import EdgeNullDistribution

from tests.support.graphs import load_stack


def build_edge_null_distribution(stack, size_a, directed=False, paired=False):
    graphs = load_stack(stack, size_a, directed)._graphs
    return EdgeNullDistribution(graphs, TwoGroups(list(range(graphs.graph_count)), size_a, paired))
