"""A chord diagram: vertices on a circle, grouped by community, with one chord per pair."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._types import FloatArray, IntArray
from . import style

#: The number of vertex labels that fit in a panel of the default size.
MAX_LABELLED_VERTICES = 120
#: Lengths in points. The sector band is the outer ring that contains the community labels.
_MIN_FONT_SIZE, _SECTOR_BAND_WIDTH, _LABEL_PADDING = 4.5, 17.0, 10.0


class Sector(NamedTuple):
    #: The community name, or an empty string for unassigned vertices.
    name: str
    vertex_names: Sequence[str]


class Chord(NamedTuple):
    #: Vertex indices, in clockwise order over all sectors.
    source: int
    target: int
    colour: str
    #: Whether the pair is significant individually, and not only as part of a component.
    is_significant: bool


def draw_chord_diagram(
    axes: Axes,
    sectors: Sequence[Sector],
    chords: Sequence[Chord],
    title: str,
    legend: Mapping[str, str],
    directed: bool,
) -> None:
    """Draws `chords`, which are in rank order. Omits vertices without a chord if labels overlap."""
    axes.set_axis_off()
    axes.set(aspect="equal", xlim=(-1, 1), ylim=(-1, 1))
    style.set_title(axes, title)
    style.draw_legend(axes, legend, 0, linewidth=2)
    # Font sizes are absolute, so run the layout engine first to measure the available space.
    if axes.figure.figure.get_layout_engine():
        axes.figure.figure.draw_without_rendering()
    axes.apply_aspect()
    endpoints = np.array([chord[:2] for chord in chords], int).reshape(-1, 2)
    half_side = style.measure_shorter_side(axes) / 2
    layout = CircleLayout(sectors, half_side)
    if chords and layout.has_overlapping_labels:
        vertex_indices = np.unique(endpoints)
        layout = CircleLayout(_filter_sectors(sectors, vertex_indices), half_side)
        endpoints = np.searchsorted(vertex_indices, endpoints)
    limit = half_side / layout.radius
    axes.set(xlim=(-limit, limit), ylim=(-limit, limit))
    for sector, start_angle, span in zip(
        layout.sectors, layout.start_angles, layout.spans, strict=True
    ):
        _draw_sector(axes, sector.name, start_angle, span, layout.outer_radius, layout.radius)
    _draw_chords(axes, _to_unit_vectors(layout.angles)[endpoints], chords, directed)
    _draw_vertices(axes, layout, np.bincount(endpoints.ravel(), minlength=len(layout.angles)))


class CircleLayout:
    """The geometry of the diagram in a square of side `2 * half_side`. Lengths are in points."""

    def __init__(self, sectors: Sequence[Sector], half_side: float) -> None:
        self.sectors = sectors
        self.start_angles, self.spans = _compute_sector_spans(sectors, half_side)
        counts = [len(sector.vertex_names) for sector in sectors]
        self.angles = np.array(
            [
                start + span * (index + 1) / (count + 1)
                for count, start, span in zip(counts, self.start_angles, self.spans, strict=True)
                for index in range(count)
            ]
        )
        is_grouped = any(sector.name for sector in sectors)
        outer_radius = max(half_side - _SECTOR_BAND_WIDTH * is_grouped, half_side / 2)
        self.outer_radius = outer_radius
        self.labels = [name for sector in sectors for name in sector.vertex_names]
        if is_grouped and len(self.labels) > MAX_LABELLED_VERTICES:
            self.labels = []
        max_label_ems = max(
            (style.measure_text_width(name, 1) for name in sorted(self.labels, key=len)[-20:]),
            default=1,
        )
        self.angle_step = step = float(np.diff(self.angles).min(initial=1))
        # Use the largest font at which labels do not overlap and fill at most half the radius.
        overlap_limit = step * (outer_radius - _LABEL_PADDING) / (1.1 + step * max_label_ems)
        width_limit = 0.5 * outer_radius / max(max_label_ems, 1)
        self.font_size = max(min(overlap_limit, width_limit, style.FONT_SIZE), _MIN_FONT_SIZE)
        self.label_width = min(self.font_size * max_label_ems, 0.55 * outer_radius)
        self.radius = max(outer_radius - self.label_width - _LABEL_PADDING, 0.1 * half_side)
        self.has_overlapping_labels = step * self.radius < self.font_size


def _filter_sectors(sectors: Sequence[Sector], vertex_indices: IntArray) -> list[Sector]:
    vertex_count = sum(len(sector.vertex_names) for sector in sectors)
    is_selected = iter(np.isin(range(vertex_count), vertex_indices))
    filtered = (
        Sector(name, [vertex for vertex in vertex_names if next(is_selected)])
        for name, vertex_names in sectors
    )
    return [sector for sector in filtered if sector.vertex_names]


def _draw_vertices(axes: Axes, layout: CircleLayout, degrees: IntArray) -> None:
    angles, radius, font_size = layout.angles, layout.radius, layout.font_size
    if not len(angles):
        axes.plot(*_to_unit_vectors(np.linspace(0, math.tau, 200)).T, color=style.BACKGROUND_COLOUR)
        return
    marker_area = min(max(0.6 * layout.angle_step * radius, 1.0), 4.0) ** 2
    colours = np.where(degrees > 0, style.FOREGROUND_COLOUR, style.MUTED_COLOUR).tolist()
    axes.scatter(np.sin(angles), np.cos(angles), marker_area, colours, linewidths=0, zorder=3)
    if not layout.labels:
        return
    for index in _select_labelled_vertices(angles, degrees, font_size / radius):
        label = _truncate_label(layout.labels[index], layout.label_width / font_size)
        is_left = angles[index] > math.pi
        rotation = 90 - math.degrees(angles[index]) + 180 * is_left
        options = {"ha": "right" if is_left else "left", "size": font_size, "color": colours[index]}
        _draw_label(
            axes, label, angles[index], 1 + _LABEL_PADDING / 2 / radius, rotation, **options
        )


def _to_unit_vectors(angles: FloatArray) -> FloatArray:
    """Converts `angles`, measured clockwise from the top, to points on the unit circle."""
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1)


def _compute_sector_spans(
    sectors: Sequence[Sector], radius: float
) -> tuple[FloatArray, FloatArray]:
    """Returns each sector's start angle and angular span.

    Spans are proportional to vertex counts, but no narrower than the sector's label if all fit.
    """
    slot_counts = np.array([len(sector.vertex_names) + 1.0 for sector in sectors])
    min_spans = np.array(
        [
            (style.measure_text_width(sector.name, style.SMALL_FONT_SIZE) + 8)
            / (radius - _SECTOR_BAND_WIDTH)
            for sector in sectors
        ]
    )
    min_spans *= min_spans.sum() < 0.9 * math.tau
    spans = slot_counts * math.tau / max(slot_counts.sum(), 1)
    for _ in sectors:
        is_clamped = spans <= min_spans
        slot_angle = (math.tau - min_spans[is_clamped].sum()) / slot_counts[~is_clamped].sum()
        spans = np.where(is_clamped, min_spans, slot_counts * slot_angle)
    return np.cumsum(spans) - spans, spans


def _select_labelled_vertices(angles: FloatArray, degrees: IntArray, min_angle: float) -> list[int]:
    """Greedily selects vertices in descending order of degree, at least `min_angle` apart."""
    selected: list[int] = []
    for index in np.argsort(-degrees, kind="stable").tolist():
        distances = np.abs((angles[selected] - angles[index] + math.pi) % math.tau - math.pi)
        if distances.min(initial=math.pi) >= min_angle:
            selected.append(index)
    return selected


def _truncate_label(name: str, max_ems: float) -> str:
    """Elides the middle of `name` to fit `max_ems`. Suffixes such as `_L` and `_R` are retained."""
    text, length = name, len(name)
    while length > 2 and style.measure_text_width(text, 1) > 1.05 * max_ems:
        length -= 1
        text = f"{name[: length - length // 2]}…{name[-(length // 2) :]}"
    return text


def _draw_label(
    axes: Axes, text: str, angle: float, radius: float, rotation: float, **options: Any
) -> None:
    x, y = radius * _to_unit_vectors(np.array(angle))
    options |= style.PLAIN_TEXT
    axes.text(
        x,
        y,
        text,
        rotation=rotation,
        rotation_mode="anchor",
        va="center",
        in_layout=False,
        **options,
    )


def _draw_sector(
    axes: Axes, name: str, start_angle: float, span: float, outer_radius: float, radius: float
) -> None:
    if not name:
        return
    gap = min(2 / outer_radius, span / 4)
    inner_arc = _to_unit_vectors(np.linspace(start_angle + gap, start_angle + span - gap, 60))
    outer_arc = inner_arc * outer_radius / radius
    wedge = np.concatenate([outer_arc, inner_arc[::-1]])
    axes.fill(*wedge.T, color="#f4f4f4", linewidth=0, zorder=0)
    axes.plot(*outer_arc.T, color=style.MUTED_COLOUR, linewidth=2, solid_capstyle="butt")
    label_ems = max(style.measure_text_width(name, 1), 0.1)
    font_size = min(style.FONT_SIZE, (span * outer_radius - 4) / label_ems)
    if font_size >= _MIN_FONT_SIZE:
        angle = start_angle + span / 2
        rotation = -math.degrees(angle) + 180 * (math.cos(angle) < 0)
        _draw_label(
            axes, name, angle, (outer_radius + 8) / radius, rotation, ha="center", size=font_size
        )


def _draw_chords(
    axes: Axes, endpoints: FloatArray, chords: Sequence[Chord], directed: bool
) -> None:
    if not chords:
        return
    endpoints, chords = endpoints[::-1], chords[::-1]
    source, target = endpoints[:, :1], endpoints[:, 1:]
    offset = target - source
    # Each chord is a quadratic Bézier curve. Short chords stay near the circumference, and the two
    # directions of a pair curve to opposite sides.
    control = (source + target) * 0.42 * (1 - np.linalg.norm(offset, axis=2, keepdims=True) / 2)
    control += 0.08 * directed * offset[..., ::-1] * [1, -1]
    t = np.linspace(0, 1, 33)[:, None]
    curves = (1 - t) ** 2 * source + 2 * t * (1 - t) * control + t**2 * target
    line_scale = min(1.0, (60 / len(chords)) ** 0.35)
    is_mixed = len({chord.is_significant for chord in chords}) > 1
    widths = [
        line_scale * ((2.2 if chord.is_significant else 0.6) if is_mixed else 1.3)
        for chord in chords
    ]
    colours = [chord.colour for chord in chords]
    opacity = 0.3 + 0.55 * line_scale
    axes.add_collection(
        LineCollection(list(curves), colors=colours, linewidths=widths, alpha=opacity)
    )
    if directed:
        tangents = curves[:, -3] - curves[:, -4]
        tangents *= 0.07 * line_scale / np.linalg.norm(tangents, axis=1, keepdims=True)
        arrowhead: dict[str, Any] = {"headwidth": 8, "headlength": 12, "headaxislength": 11}
        axes.quiver(
            *curves[:, -3].T,
            *tangents.T,
            color=colours,
            units="xy",
            scale=1,
            pivot="mid",
            width=0.006 * line_scale,
            **arrowhead,
        )
