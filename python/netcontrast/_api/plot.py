"""The public `plot` function."""

# String annotations let `inspect.signature` work without importing Matplotlib.
from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from .. import _validation
from .._data import Data, as_collection
from .._design import CovariateModel
from .._errors import Hint, InputError
from .._io.options import LoadOptions
from .._output.result import Result
from .._procedures import NullName
from .._types import GraphInput, RngLike
from .compare import compare
from .comparison import Comparison
from .locate.analysis import locate
from .locate.communities import CommunitiesArgument
from .locate.result import Locations

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type Panel = Literal[
    "views", "descriptors", "timeline", "vertices", "circle", "matrix", "values", "blocks"
]

_MAX_READABLE_CHORDS = 150
#: What each panel of a comparison requires.
_COMPARISON_PANELS = {
    "views": "a comparison",
    "descriptors": 'a comparison of several graphs with aligned=False or the view "structure"',
    "timeline": "a comparison of a series with known times",
}
#: The values of `places` whose results each panel draws.
_PLACES_BY_PANEL = {
    "vertices": ("vertices",),
    "circle": ("pairs", "components"),
    "matrix": ("pairs", "components"),
    "values": ("pairs",),
    "blocks": ("blocks",),
}


def plot(
    a: Comparison | Locations | GraphInput | Data,
    b: GraphInput | None = None,
    *,
    path: str | os.PathLike[str] | None = None,
    panel: Panel | None = None,
    ax: Axes | None = None,
    comparison: Comparison | None = None,
    communities: CommunitiesArgument | None = None,
    names: Mapping[Any, object] | None = None,
    component: int | None = None,
    by: Any = None,
    covariates: Any = None,
    subjects: Any = None,
    clusters: Any = None,
    paired: bool = False,
    covariate_model: CovariateModel = "spline",
    alpha: float = 0.05,
    null: NullName = "auto",
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Figure:
    """Plot a result, with only the significant findings in colour. Requires the `plot` extra.

    Parameters
    ----------
    a, b
        A result of `compare` or `locate`, which is plotted without recomputation. Alternatively,
        graphs in any form that those functions accept, on which both are run.
    path : path-like, optional
        The output file, such as `"figure.pdf"`, `"figure.svg"` or `"figure.png"`.
    panel : str, optional
        The single panel to draw. The default is every panel that has data. `"views"` shows each
        test statistic against its null distribution. `"descriptors"` shows each graph's value of
        the descriptors that differ. `"timeline"` shows the statistics at each
        date of a series. `"vertices"` lists the top 15 vertices, with simultaneous intervals.
        `"circle"` is a chord diagram of the top 2,000 pairs that are significant or in a
        significant component. If the labels do not fit, it omits vertices without a chord, and
        above 120 vertices it labels only the communities. `"matrix"` is a heat map of the same
        pairs, ordered by community, and by default replaces a circle of over 150 chords.
        `"values"` shows each graph's value at the top six pairs. `"blocks"` is a heat map.
    ax : matplotlib.axes.Axes, optional
        Existing axes in which to draw a single panel.
    comparison : Comparison, optional
        A result of `compare` for the same graphs and design, which adds the `"views"` panel.
    communities : mapping or iterable, optional
        As in `locate`. Communities and their vertices are drawn in input order. If `a` is a result,
        a mapping regroups the vertices of the circle and the matrix.
    names : mapping, optional
        The display name of each vertex. The default is its label.
    component : int, optional
        The index in `Locations.components` of the only component to show in the circle or matrix.
    by, covariates, subjects, clusters, paired, covariate_model, alpha, null, rng
        As in `compare`. They apply only if `a` is graphs.
    **options
        Passed to `load`.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure, or the figure that contains `ax`.

    Examples
    --------
    >>> import netcontrast as nc
    >>> from matplotlib.figure import Figure
    >>> locations = nc.locate([[(0, 1), (1, 2)]] * 5, [[(1, 2)]] * 5, places="pairs")
    >>> left, right = Figure().subplots(1, 2)
    >>> figure = nc.plot(locations, panel="circle", ax=left)
    >>> left.get_title()
    '1 significant pair'
    """
    from .._plotting import page
    from . import plot_panels

    _validation.check_choice("panel", panel, (None, *_COMPARISON_PANELS, *_PLACES_BY_PANEL))
    if not isinstance(comparison, Comparison | None):
        raise InputError(f"comparison must be a result of compare; got {type(comparison).__name__}")
    design = {"by": by, "covariates": covariates, "subjects": subjects, "paired": paired}
    design |= {"covariate_model": covariate_model, "alpha": alpha, "null": null, "rng": rng}
    design["clusters"] = clusters
    if isinstance(a, Result):
        _validate_unused_arguments(a, {"b": b} | design | options)
        comparison, locations = (comparison, a) if isinstance(a, Locations) else (a, None)  # type: ignore[assignment]
    else:
        data = Data(as_collection(a, b, options, allows_unaligned=True))
        comparison, locations = _compute_missing_results(
            data, comparison, communities, panel, design
        )
        communities = None
    if (
        comparison is not None
        and locations is not None
        and (comparison.model, comparison.report) != (locations.model, locations.report)
    ):
        mismatch = (
            f"comparison.model is {comparison.model!r}; expected {locations.model!r}"
            if comparison.model != locations.model
            else "comparison.report differs from the report of the locate result"
        )
        raise InputError(
            f"comparison must have the same graphs and design as the locate result: {mismatch}"
        )

    panel_names = _select_panels(comparison, locations, panel)
    if ax is not None and panel_names[1:] == ["values"]:
        del panel_names[1]
    if ax is not None and len(panel_names) > 1:
        raise InputError(
            f"ax requires a single panel; got {len(panel_names)} panels",
            [Hint("panel", f'"{name}"') for name in panel_names],
        )
    location_panels = (
        None
        if locations is None
        else plot_panels.LocationPanels(locations, names, communities, component)
    )
    panel_axes = plot_panels.create_axes(panel_names, comparison, locations, ax)
    # Draw the chord diagram last, because its layout depends on the remaining space.
    for name, axes in sorted(
        zip(panel_names, panel_axes, strict=True), key=lambda item: item[0] == "circle"
    ):
        if name == "views" and comparison is not None:
            plot_panels.draw_views(axes, comparison)
        elif name == "descriptors" and comparison is not None:
            plot_panels.draw_descriptors(axes, comparison)
        elif name == "timeline" and comparison is not None:
            plot_panels.draw_timeline(axes, comparison)
        elif location_panels:
            location_panels.draw_panel(axes, name)
    figure = page.get_root_figure(panel_axes[0])
    if path is not None:
        page.save_figure(figure, path)
    return figure


def _validate_unused_arguments(result: Result, arguments: Mapping[str, Any]) -> None:
    if not isinstance(result, Comparison | Locations):
        raise InputError(
            f"a must be graphs or a result of compare or locate; got {type(result).__name__}"
        )
    defaults = (plot.__kwdefaults__ or {}) | {"b": None}
    for name, value in arguments.items():
        default = defaults.get(name, ...)
        if not (type(value) is type(default) and value == default):
            raise InputError(
                f"{name} can have no effect when a is a result; omit it, or pass graphs"
            )


def _compute_missing_results(
    data: Data,
    comparison: Comparison | None,
    communities: CommunitiesArgument | None,
    panel: Panel | None,
    design: dict[str, Any],
) -> tuple[Comparison | None, Locations | None]:
    """Runs `compare` and `locate` if `panel` requires them, reusing `comparison` if passed."""
    if comparison is not None:
        design["alpha"] = comparison.alpha
        design["paired"] |= comparison.paired and design["subjects"] is None
        if comparison.null == "edges":
            design["null"] = "edges"
    elif panel is None or panel in _COMPARISON_PANELS:
        comparison = compare(data, **design)
    if panel in _COMPARISON_PANELS or not data.report.aligned:
        return comparison, None
    return comparison, locate(data, communities=communities, **design)


def _list_empty_panels(locations: Locations) -> set[str]:
    """Return the panels that would show no finding, or would duplicate another."""
    pair_count = len(set(locations.pairs).union(*(each.pairs for each in locations.components)))
    has_content = {
        "circle": 0 < pair_count <= _MAX_READABLE_CHORDS,
        "matrix": pair_count > _MAX_READABLE_CHORDS,
        "values": locations.pairs,
        "blocks": locations.blocks,
    }
    return {name for name, content in has_content.items() if not content}


def _select_panels(
    comparison: Comparison | None, locations: Locations | None, panel: Panel | None
) -> list[str]:
    tested_places = set(() if locations is None else locations.places)
    available = [] if comparison is None else ["views"] + ["timeline"] * bool(comparison.timeline)
    available += ["descriptors"] * bool(comparison is not None and comparison._descriptor_points)
    available += [
        name for name, places in _PLACES_BY_PANEL.items() if tested_places.intersection(places)
    ]
    if locations is not None and locations._tables.pair_values is None:
        available = [name for name in available if name != "values"]
    if panel is None:
        empty = _list_empty_panels(locations) if locations is not None else set()
        # With no finding at all, the top pairs are still worth seeing.
        fallback = ["values"] if "values" in available else available[:1]
        return [name for name in available if name not in empty] or fallback
    if panel not in available:
        requirement = _COMPARISON_PANELS.get(panel) or (
            f"a locate result for {' or '.join(_PLACES_BY_PANEL[panel])}"
        )
        raise InputError(
            f"panel={panel!r} requires {requirement}",
            [Hint("panel", f'"{name}"') for name in available],
        )
    return [panel]
