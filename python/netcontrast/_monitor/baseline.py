"""The baseline: the most recent graphs of a series, against which a new graph is measured."""

import dataclasses
from typing import TYPE_CHECKING

from .. import _core
from .._data import GraphCollection
from .._errors import Hint, InputError

if TYPE_CHECKING:
    from .._core import GraphMeasures


@dataclasses.dataclass(frozen=True)
class Baseline:
    directed: bool
    snapshots: _core.SnapshotWindow

    @classmethod
    def empty(cls, window: int) -> Baseline:
        return cls(False, _core.SnapshotWindow(window, [], None))

    def remove_latest(self) -> Baseline:
        snapshots = self.snapshots.remove_latest()
        return Baseline(self.directed and snapshots.vertex_count > 0, snapshots)

    def add_graphs(self, graphs: GraphCollection) -> tuple[Baseline, list[GraphMeasures]]:
        """Returns the updated baseline, and each graph's measures against the preceding graphs."""
        directed = graphs.directed if graphs.non_isolated_count else self.directed
        if self.snapshots.vertex_count and directed != self.directed:
            expected = "directed" if self.directed else "undirected"
            raise InputError(
                f"the graph must be {expected}, like the baseline; got directed={directed}",
                [Hint("directed", str(self.directed), "when loading it")],
            )
        snapshots, measures = self.snapshots.add_graphs(
            graphs.store.gather().local, graphs.pack_labels(), graphs.get_edge_count_bounds()
        )
        return Baseline(directed, snapshots), measures
