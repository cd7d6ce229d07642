"""Converts results to the data, titles and labels of each panel."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import _validation
from .._errors import InputError
from .._io.directories import natural_sort_key
from .._output.result import format_pvalue, pluralize
from .._plotting import (
    blocks,
    circle,
    descriptors,
    page,
    pair_values,
    step_curves,
    style,
    vertices,
    views,
)
from .._types import BoolArray, Label
from .comparison import Comparison
from .descriptor_summary import count_shown_descriptors
from .locate.result import Locations

_MAX_VERTEX_ROWS, _MAX_CHORDS, _MAX_MATRIX_VERTICES = 15, 2000, 1000


def create_axes(
    panels: list[str], comparison: Comparison | None, locations: Locations | None, ax: Axes | None
) -> list[Axes]:
    if ax is not None:
        if not isinstance(ax, Axes):
            raise InputError(f"ax must be one matplotlib Axes; got {type(ax).__name__}")
        return [ax]
    results = [result for result in (comparison, locations) if result is not None]
    heading = [result.verdict for result in results] + [results[0].model]
    notes = [note for result in results for note in result.notes]
    heights = [1.1 if name in ("circle", "matrix", "blocks") else 0.7 for name in panels]
    return page.create_panel_axes(heights, heading, notes)


def draw_views(axes: Axes, result: Comparison) -> None:
    rows = [
        views.StatisticRow(
            name,
            view.statistic,
            format_pvalue(view.log_pvalue),
            view.pvalue <= result.alpha,
            view.method,
            *view._null_summary,
        )
        for name, view in result.views.items()
    ]
    views.draw_null_distributions(axes, rows)


def draw_descriptors(axes: Axes, result: Comparison) -> None:
    table, points = result.descriptors, result._descriptor_points
    assert points is not None
    rows = [
        descriptors.DescriptorRow(name, _format_plain_pvalue(p), p <= result.alpha, values)
        for name, p, values in zip(table["descriptor"], table["pvalue"], points.values, strict=True)
    ]
    shown_rows = rows[: count_shown_descriptors(table, result.alpha)]
    descriptors.draw_descriptors(axes, shown_rows, points.group_indices, points.group_names)


def draw_timeline(axes: Axes, result: Comparison) -> None:
    curves = dict(result.timeline)
    times, is_tested = curves.pop("time"), curves.pop("tested")
    tested_time = times[is_tested.index(True)] if any(is_tested) else None
    step_curves.draw_step_curves(axes, times, curves, tested_time)


def _stringify_keys(option: str, mapping: Any) -> dict[str, Any]:
    """Converts keys to strings, so that 7 and "7" are one vertex, and drops missing values."""
    if not hasattr(mapping, "items"):
        raise InputError(
            f"{option} must be a mapping keyed by vertex; got {type(mapping).__name__}"
        )
    return {
        str(key): value for key, value in mapping.items() if value is not None and value == value
    }


def _format_plain_pvalue(pvalue: float) -> str:
    return f"{pvalue:.3g}"


class LocationPanels:
    """Draws the panels for a result of `locate`."""

    def __init__(
        self, result: Locations, names: Any, communities: Any, component: int | None
    ) -> None:
        self._result, self._tables, self._component_index = result, result._tables, component
        self._names = {} if names is None else _stringify_keys("names", names)
        self._communities = _stringify_keys(
            "communities", result.communities if communities is None else communities
        )
        labels = self._tables.labels
        for option, mapping in (("names", self._names), ("communities", self._communities)):
            if mapping and labels and not any(str(label) in mapping for label in labels):
                raise InputError(
                    f"{option} must be keyed by vertex labels such as {labels[0]!r}; "
                    "it contains none of the vertices"
                )
        component_count = len(result.components)
        if (
            component is not None
            and _validation.check_integer("component", component, 0) >= component_count
        ):
            raise InputError(
                "component must be an index into Locations.components, which has length "
                f"{component_count}; got {component}"
            )
        signed_colours = (style.POSITIVE_COLOUR, style.NEGATIVE_COLOUR)
        self._is_signed = self._tables.by.contrast_count == 1
        palette = signed_colours if self._is_signed else style.GROUP_COLOURS
        self._directions = directions = result._tables.by.direction_labels
        # If there are more groups than distinguishable colours, all groups use one colour.
        fits_palette = len(directions) <= len(palette)
        self._colours = dict(zip(directions, palette, strict=False)) if fits_palette else {}

    def draw_panel(self, axes: Axes, panel: str) -> None:
        methods = {
            "vertices": self._draw_vertices,
            "circle": self._draw_circle,
            "matrix": self._draw_matrix,
            "values": self._draw_values,
            "blocks": self._draw_blocks,
        }
        methods[panel](axes)

    def _get_display_name(self, vertex: Label) -> str:
        return style.shorten_name(self._names.get(str(vertex), vertex))

    def _get_colour(self, direction: str) -> str:
        return self._colours.get(direction, style.UNSIGNED_COLOUR)

    def _build_legend(self, directions: Iterable[str]) -> dict[str, str]:
        used_directions = set(directions)
        legend = {
            style.shorten_name(direction): colour
            for direction, colour in self._colours.items()
            if direction in used_directions
        }
        if used_directions - self._colours.keys():
            legend["significant"] = style.UNSIGNED_COLOUR
        return legend

    def _format_significant_count(self, count: int, singular: str, plural: str) -> str:
        if not self._result.conclusive:
            return f"Inconclusive: no {singular} can reach significance"
        if not count:
            return f"No significant {plural}"
        return pluralize(count, f"significant {singular}", f"significant {plural}")

    def _draw_vertices(self, axes: Axes) -> None:
        result, table = self._result, self._tables.to_labelled_columns("vertices", _MAX_VERTEX_ROWS)
        directions = table["direction"][: len(result.vertices)]
        colours: list[str | None] = [*map(self._get_colour, directions), *[None] * _MAX_VERTEX_ROWS]
        columns = (
            map(self._get_display_name, table["vertex"]),
            table["difference"],
            table["ci_low"],
            table["ci_high"],
            map(_format_plain_pvalue, table["pvalue"]),
        )
        rows = list(map(vertices.VertexRow, *columns, colours, strict=False))
        title = self._format_significant_count(len(result.vertices), "vertex", "vertices")
        if len(rows) < len(self._tables.labels):
            title += f" (top {len(rows)} shown)"
        measure = "strength" if result.report.weighted else "degree"
        if len(result.groups) == 2:
            x_label = "mean {}: {} minus {}".format(
                measure, *map(style.shorten_name, result.groups)
            )
        elif result.groups:
            x_label = f"range of the groups' mean {measure}"
        elif self._tables.by.components:
            quantity = "coefficient" if self._is_signed else "range of the coefficients"
            x_label = f"{measure}: {quantity} of {style.shorten_name(self._tables.by.name)}"
        else:
            x_label = f"slope of {measure}"
        if rows and not math.isnan(rows[0].low):
            kind = "simultaneous" if result.control == "fwer" else "selection-adjusted"
            x_label += f"\nwith {kind} {100 * (1 - result.alpha):g}% intervals"
        vertices.draw_vertex_differences(axes, rows, title, x_label, self._build_legend(directions))

    def _draw_blocks(self, axes: Axes) -> None:
        result, table = self._result, self._result.block_table
        input_order = {
            name: index for index, name in enumerate(dict.fromkeys(result.communities.values()))
        }
        names = sorted(self._tables.communities, key=input_order.__getitem__)
        index_by_name = {name: index for index, name in enumerate(names)}
        rows = [index_by_name[name] for name in table["source"]]
        columns = [index_by_name[name] for name in table["target"]]
        scores = np.full((len(names), len(names)), math.nan)
        if not result.report.directed:
            scores[columns, rows] = table["score"]
        scores[rows, columns] = table["score"]
        title = self._format_significant_count(len(rows), "block", "blocks")
        blocks.draw_heat_map(axes, scores, names, title, self._sign_labels, result.report.directed)

    @property
    def _sign_labels(self) -> tuple[str, str] | None:
        labels = list(map(style.shorten_name, self._directions))
        return (labels[0], labels[1]) if self._is_signed else None

    def _select_pairs(self) -> tuple[BoolArray, BoolArray]:
        """Returns masks of the pairs to draw, and of those that are significant individually."""
        result, pairs = self._result, self._tables.columns["pairs"]
        is_significant = (pairs["pvalue"] <= result.alpha) & ("pairs" in result.places)
        components = pairs.get("component", np.full(len(is_significant), -1))
        if self._component_index is not None:
            return components == self._component_index, is_significant
        is_in_component = (components >= 0) & (components < len(result.components))
        return is_significant | is_in_component, is_significant

    def _draw_matrix(self, axes: Axes) -> None:
        result, tables, is_selected = self._result, self._tables, self._select_pairs()[0]
        pairs = {name: column[is_selected] for name, column in tables.columns["pairs"].items()}
        endpoints = np.column_stack([pairs["source"], pairs["target"]])
        labels, title = [*tables.labels, *tables.isolated_labels], self._format_pairs_title(False)
        if len(labels) > _MAX_MATRIX_VERTICES:
            indices = list(dict.fromkeys(endpoints.ravel().tolist()))[:_MAX_MATRIX_VERTICES]
            labels = [tables.labels[index] for index in indices]
            title += f"\n(among the {len(labels):,} vertices of the top pairs)"
        sectors = self._group_into_sectors(labels)
        ordered = [label for members in sectors.values() for label in members]
        position_by_label = {label: position for position, label in enumerate(ordered)}
        positions = np.array([position_by_label.get(each, -1) for each in tables.labels], np.intp)
        is_shown = (positions[endpoints] >= 0).all(axis=1)
        rows, columns = positions[endpoints[is_shown]].T
        statistic_name = "t" if self._is_signed else "F"
        scores = np.full((len(ordered), len(ordered)), math.nan)
        if not result.report.directed:
            scores[columns, rows] = pairs[statistic_name][is_shown]
        scores[rows, columns] = pairs[statistic_name][is_shown]
        names, row_counts = list(map(self._get_display_name, ordered)), None
        if sectors.keys() - {None}:
            names = ["" if name is None else str(name) for name in sectors]
            row_counts = list(map(len, sectors.values()))
        blocks.draw_heat_map(
            axes,
            scores,
            names,
            title,
            self._sign_labels,
            result.report.directed,
            statistic_name,
            row_counts,
        )

    def _draw_values(self, axes: Axes) -> None:
        values, by = self._tables.pair_values, self._tables.by
        assert values is not None
        table = self._tables.to_labelled_columns("pairs", len(values))
        titles = [
            "\n".join(style.shorten_name(self._names.get(str(each), each), 24) for each in pair)
            + f"\nadjusted p = {_format_plain_pvalue(pvalue)}"
            if self._names or not all(isinstance(each, int) for each in pair)
            else f"{pair[0]} - {pair[1]}\nadjusted p = {_format_plain_pvalue(pvalue)}"
            for *pair, pvalue in zip(table["source"], table["target"], table["pvalue"], strict=True)
        ]
        # An interaction's first variable selects the colour, and its second the position.
        colour_variable, x_variable = (by.components or (by,))[0], (by.components or (by,))[-1]
        colour_names = colour_variable.levels
        colour_indices = colour_variable.values if colour_names else np.zeros(values.shape[1], int)
        if by.components and not colour_names:
            colour_names = tuple(f"{half} {colour_variable.name}" for half in ("low", "high"))
            colour_indices = 1 * (colour_variable.values > np.median(colour_variable.values))
        palette = style.GROUP_COLOURS
        x_axis = pair_values.ValueAxis(
            style.shorten_name(x_variable.name),
            x_variable.values.astype(np.float64),
            list(map(style.shorten_name, x_variable.levels)),
            [palette[index % len(palette)] for index in colour_indices.tolist()],
        )
        legend = dict(zip(map(style.shorten_name, colour_names), palette, strict=False))
        measure = "weight" if self._result.report.weighted else "edge presence"
        pair_values.draw_pair_values(
            axes, values, titles, x_axis, measure, legend if by.components else {}
        )

    def _draw_circle(self, axes: Axes) -> None:
        result, pairs = self._result, self._tables.columns["pairs"]
        is_selected, is_significant = self._select_pairs()
        rows = np.flatnonzero(is_selected)[:_MAX_CHORDS]
        selected_pairs = {name: column[rows] for name, column in pairs.items()}
        selected_tables = dataclasses.replace(self._tables, columns={"pairs": selected_pairs})
        table = selected_tables.to_labelled_columns("pairs")

        endpoints = np.union1d(selected_pairs["source"], selected_pairs["target"]).tolist()
        labels = [self._tables.labels[index] for index in endpoints]
        if result.report.n_vertices <= circle.MAX_LABELLED_VERTICES:
            labels = [*self._tables.labels, *self._tables.isolated_labels]
        members_by_community = self._group_into_sectors(labels)
        ordered_labels = (label for members in members_by_community.values() for label in members)
        index_by_label = {label: index for index, label in enumerate(ordered_labels)}
        chords = [
            circle.Chord(
                index_by_label[source],
                index_by_label[target],
                self._get_colour(direction),
                significant,
            )
            for source, target, direction, significant in zip(
                table["source"],
                table["target"],
                table["direction"],
                is_significant[rows],
                strict=True,
            )
        ]
        title = self._format_pairs_title(bool(is_significant[rows].any()))
        if len(rows) < is_selected.sum():
            title += f"\n(top {len(rows):,} shown)"
        sectors = [
            circle.Sector(
                "" if name is None else style.shorten_name(name),
                list(map(self._get_display_name, members)),
            )
            for name, members in members_by_community.items()
        ]
        legend = self._build_legend(table["direction"])
        circle.draw_chord_diagram(axes, sectors, chords, title, legend, result.report.directed)

    def _group_into_sectors(self, labels: Collection[Label]) -> Mapping[object, list[Label]]:
        """Groups `labels` by community, in input order. Unassigned vertices are last, as `None`."""
        unassigned = {str(label): label for label in labels}
        sectors: dict[object, list[Label]] = {name: [] for name in self._communities.values()}
        for vertex, community in self._communities.items():
            if vertex in unassigned:
                sectors[community].append(unassigned.pop(vertex))
        integer_labels = sorted(label for label in unassigned.values() if isinstance(label, int))
        text_labels = [label for label in unassigned.values() if isinstance(label, str)]
        sectors[None] = [*integer_labels, *sorted(text_labels, key=natural_sort_key)]
        return {name: members for name, members in sectors.items() if members}

    def _format_pairs_title(self, has_significant_pairs: bool) -> str:
        result, index, lines = self._result, self._component_index, []
        components = result.components if index is None else [result.components[index]]
        if len(components) == 1:
            component = components[0]
            pvalue = _format_plain_pvalue(component.pvalue)
            lines.append(
                f"A component of {pluralize(len(component.pairs), 'pair')} on "
                f"{len(component.vertices):,} vertices: adjusted p = {pvalue}"
            )
        elif "components" in result.places:
            lines.append(self._format_significant_count(len(components), "component", "components"))
        if "pairs" in result.places and index is None:
            lines.append(self._format_significant_count(len(result.pairs), "pair", "pairs"))
        if components and has_significant_pairs:
            lines[1:] = [f"{lines[1]} (thick)" if lines[1:] else "thick: individually significant"]
        return "\n".join(lines)
