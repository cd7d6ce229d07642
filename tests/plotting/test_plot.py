"""Figures and notebook output."""

import html
import re

import netcontrast as nc
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from matplotlib.text import Text
from netcontrast._plotting import style

from tests.support.monitor_series import sample_stationary_series


def test_timeline_marks_alarms():
    edge_count_axes, density_axes, *_ = (
        nc.scan([*sample_stationary_series(30), [], *sample_stationary_series(2)]).plot().axes
    )
    assert edge_count_axes.lines[1].get_xydata().tolist() == [[30, 0]]
    assert density_axes.lines[-1].get_xydata().tolist() == [[30, 12]]


REGIONS = [f"region {letter}" for letter in "abcdefghijkl"]
#: Neither the communities nor their members are in sorted order.
LOBES = dict(zip(REGIONS[::-1], ["rear"] * 4 + ["front"] * 4 + ["middle"] * 4, strict=True))
GROUPS = ["ill"] * 12 + ["well"] * 12


def sample_shifted_stack(shift, directed=False):
    """Samples 24 graphs. The first 12 are heavier on the path 0-1-2-3 and lighter on 8-11."""
    graphs = np.random.default_rng(0).normal(size=(24, 12, 12))
    graphs[:12, [0, 1, 2], [1, 2, 3]] += shift
    graphs[:12, 8, 11] -= 3 * shift
    return graphs if directed else graphs + graphs.transpose(0, 2, 1)


def locate_shift(shift=8, by=GROUPS, directed=False, **options):
    data = nc.load(sample_shifted_stack(shift, directed), vertices=REGIONS, directed=directed)
    return nc.locate(data, by=by, communities=LOBES, n_resamples=499, **options)


@pytest.fixture(scope="module")
def locations():
    return locate_shift()


def draw_panel(result, name, **options):
    axes = Figure(figsize=(6, 6)).subplots()
    assert nc.plot(result, panel=name, ax=axes, **options) is axes.figure
    return axes


def get_texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def has_colour(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return bool(np.ptp(np.asarray(canvas.buffer_rgba())[..., :3], axis=2).any())


def get_chord_colours(axes):
    """Returns each chord's colour, keyed by the labels nearest to its endpoints."""
    label_positions = {text.get_text(): text.get_position() for text in axes.texts}
    (lines,) = axes.findobj(LineCollection)

    def find_nearest_label(point):
        return min(label_positions, key=lambda name: np.linalg.norm(point - label_positions[name]))

    chords = zip(lines.get_segments(), lines.get_colors(), strict=True)
    return {
        (find_nearest_label(line[0]), find_nearest_label(line[-1])): to_hex(colour)
        for line, colour in chords
    }


def test_circle_colours_significant_pairs_by_direction(locations):
    a, b, c, d, *_, i, _, _, last = REGIONS
    positive_chords = dict.fromkeys([(a, b), (b, c), (c, d)], style.POSITIVE_COLOUR)
    axes = draw_panel(locations, "circle")
    assert get_chord_colours(axes) == positive_chords | {(i, last): style.NEGATIVE_COLOUR}
    assert [text.get_text() for text in axes.get_legend().texts] == ["more in ill", "more in well"]


def test_circle_sorts_numbered_labels_naturally():
    names = [f"ROI_{index}" for index in range(12)]
    graphs = nc.models.erdos_renyi(12, 0.5).sample(8)
    locations = nc.locate(
        [np.char.add("ROI_", edges.astype(str)) for edges in graphs], by=[0, 1] * 4
    )
    assert [text.get_text() for text in draw_panel(locations, "circle").texts] == names


@pytest.mark.parametrize("communities", [None, dict.fromkeys(REGIONS[6:] + REGIONS[:6], "rear")])
def test_circle_preserves_community_order(locations, communities):
    labels = draw_panel(locations, "circle", communities=communities).texts
    clockwise = sorted(labels, key=lambda text: np.arctan2(*text.get_position()) % (2 * np.pi))
    order, expected_communities = [text.get_text() for text in clockwise], communities or LOBES
    assert [name for name in order if name in expected_communities] == list(expected_communities)
    assert [name for name in order if name not in expected_communities] == list(
        dict.fromkeys(expected_communities.values())
    )


def test_single_component_is_drawn():
    locations = locate_shift(places="components", cluster_threshold=4)
    assert len(locations.components) >= 1
    axes = draw_panel(locations, "circle", component=0)
    assert set(get_chord_colours(axes)) == set(locations.components[0].pairs)
    assert axes.get_title().startswith("A component of 3 pairs on 4 vertices")


def test_small_axes_label_every_chord_endpoint():
    ring = [(i, (i + 1) % 110) for i in range(110)]
    locations = nc.locate([[*ring, (3, 50), (4, 51)]] * 6, [ring] * 6, places="pairs")
    axes = Figure(figsize=(2, 2)).subplots()
    nc.plot(locations, ax=axes)
    assert set(get_chord_colours(axes)) == {("3", "50"), ("4", "51")}


def test_arrows_point_at_targets():
    locations = locate_shift(directed=True)
    axes = draw_panel(locations, "circle")
    assert set(get_chord_colours(axes)) == set(locations.pairs)
    (arrows,), (lines,) = axes.findobj(Quiver), axes.findobj(LineCollection)
    targets = np.array([line[-1] for line in lines.get_segments()])
    assert (((targets - arrows.XY) * np.c_[arrows.U, arrows.V]).sum(axis=1) > 0).all()


def test_heat_map_fills_only_significant_blocks(locations):
    axes = draw_panel(locations, "blocks")
    names, image = [tick.get_text() for tick in axes.get_yticklabels()], axes.images[0].get_array()
    assert names == ["rear", "front", "middle"]
    signs = {(names[i], names[j]): np.sign(image[i, j]) for i, j in np.argwhere(~image.mask)}
    assert signs == {("rear", "rear"): -1, ("middle", "middle"): 1}
    assert set(signs) == set(locations.blocks)


def test_vertex_panel_uses_display_names(locations):
    axes = draw_panel(locations, "vertices", names={name: name.upper() for name in REGIONS})
    table = locations.table("vertices")
    assert [tick.get_text() for tick in axes.get_yticklabels()] == [
        name.upper() for name in table["vertex"]
    ]
    markers, intervals = axes.collections[-2:]
    bounds = [tuple(segment[:, 0]) for segment in intervals.get_segments()]
    assert bounds == list(zip(table["ci_low"], table["ci_high"], strict=True))
    assert markers.get_offsets()[:, 0].tolist() == table["difference"]
    assert [to_hex(colour) != style.MUTED_COLOUR for colour in markers.get_edgecolors()] == table[
        "flagged"
    ]
    assert axes.get_xlabel().startswith("mean strength: ill minus well\nwith simultaneous 95%")


@pytest.mark.parametrize("shift", [0, 8])
def test_only_significant_results_are_coloured(shift):
    result = nc.compare(sample_shifted_stack(shift), by=GROUPS, n_resamples=499)
    locations = locate_shift(shift)
    assert result.reject == bool(locations.vertices) == bool(shift)
    for plotted, name in [
        (result, "views"),
        (locations, "vertices"),
        (locations, "circle"),
        (locations, "blocks"),
    ]:
        assert has_colour(draw_panel(plotted, name).figure) == bool(shift)


@pytest.mark.parametrize(
    ("by", "expected_texts"),
    [
        (np.repeat([3, 2, 1, 0], 6), {"rises", "falls", "slope of strength"}),
        (["x"] * 12 + ["y", "z"] * 6, {"most in x", "range of the groups' mean strength"}),
    ],
)
def test_legends_for_trends_and_several_groups(by, expected_texts):
    texts = get_texts(nc.plot(locate_shift(by=by)))
    assert expected_texts <= {line for text in texts for line in text.splitlines()}


def test_inconclusive_result_is_labelled():
    figure = nc.plot(sample_shifted_stack(8)[:2], sample_shifted_stack(8)[-2:], null="graphs")
    assert "Inconclusive: no vertex can reach significance" in get_texts(figure)
    assert not has_colour(figure)


def test_graphs_without_edges_are_plotted():
    assert not has_colour(nc.plot([[]] * 4, [[]] * 4, vertices=3, communities=[0, 0, 1]))


def test_existing_results_are_not_recomputed(locations, monkeypatch):
    data = nc.load(sample_shifted_stack(8), vertices=REGIONS)
    result = nc.compare(data, by=GROUPS, n_resamples=499)
    monkeypatch.setattr("netcontrast._api.plot.compare", None)
    assert result.verdict in nc.plot(data, by=GROUPS, comparison=result).get_suptitle()
    monkeypatch.setattr("netcontrast._api.plot.locate", None)
    assert len(nc.plot(result).axes) == 1
    heading = nc.plot(locations, comparison=result).get_suptitle().splitlines()
    assert heading == [result.verdict, locations.verdict, locations.model]


def test_plot_accepts_design_arguments():
    table = {"group": GROUPS, "age": np.arange(24) % 5, "who": np.arange(24) // 2}
    design = {"by": "group", "covariates": "age", "subjects": "who"}
    data = nc.load(sample_shifted_stack(8), table=table)
    assert (
        nc.plot(data, panel="views", **design)
        .get_suptitle()
        .replace("\n", " ")
        .startswith(nc.compare(data, **design).verdict)
    )
    with pytest.raises(nc.InputError, match="same graphs and design"):
        nc.plot(data, by="group", comparison=nc.compare(data, **design))


def test_large_circle_shows_only_chord_endpoints():
    edges_b = np.arange(100_000).reshape(-1, 2)
    edges_a = np.concatenate([edges_b, [(7, 70_000), (7, 9)]])
    locations = nc.locate([edges_a] * 6, [edges_b] * 6, places="pairs", n_resamples=99)
    assert {text.get_text() for text in draw_panel(locations, "circle").texts} == {
        "7",
        "9",
        "70000",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"panel": "pie"}, "panel must be one of"),
        ({"panel": "views"}, "requires a comparison"),
        ({"ax": Figure().subplots()}, "ax requires a single panel"),
        ({"ax": Figure().subplots(2), "panel": "circle"}, "one matplotlib Axes"),
        ({"alpha": 0.01}, "alpha can have no effect"),
        ({"by": np.arange(24)}, "by can have no effect"),
        ({"component": 0}, "component must be an index"),
        ({"names": REGIONS}, "must be a mapping"),
        ({"names": {"nowhere": "x"}}, "none of the vertices"),
        ({"comparison": "yes"}, "a result of compare"),
        ({"path": "figure.unknown", "panel": "blocks"}, "not supported"),
    ],
)
def test_invalid_arguments_are_rejected(locations, options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.plot(locations, **options)


@pytest.mark.parametrize("communities", [None, {"$x^": "$", "0": "\n_"}])
def test_special_characters_in_labels_are_literal(tmp_path, communities):
    vertices = ["$x^", "李\x1b", "y" * 300, "$\\frac$", *map(str, range(10))]
    star, path = [("$x^", vertex) for vertex in vertices[1:]], tmp_path / "a.png"
    by = ["$\\bad$"] * 6 + ["_b"] * 6
    figure = nc.plot([star] * 6 + [star[-1:]] * 6, by=by, communities=communities, path=path)
    assert path.read_bytes().startswith(b"\x89PNG")
    labels = [text.get_text() for axes in figure.axes for text in axes.get_yticklabels()]
    assert {"$x^", "$\\frac$"} <= set(labels)
    assert max(map(len, labels)) <= 24


def test_figure_has_png_representation(locations):
    assert nc.plot(locations, panel="blocks")._repr_png_().startswith(b"\x89PNG")


def test_html_representation_escapes_user_text():
    markup = "<img src=x>&$1$"
    table = {f"by {markup}": [f"a {markup}"] * 6 + ["b"] * 6, f"age {markup}": np.arange(12) % 3}
    edges = [(f"v {markup}", 1), (1, 2)]
    data = nc.load([edges] * 6 + [edges[1:]] * 6, table=table)
    design = dict(zip(("by", "covariates"), table, strict=True))
    communities = {f"v {markup}": f"c {markup}", 1: "d", f"stranger {markup}": "d"}
    for result in (nc.compare(data, **design), nc.locate(data, communities=communities, **design)):
        page = result._repr_html_()
        assert set(re.findall(r"</?(\w+)", page)) == {"div", "span", "table", "td", "th", "tr"}
        assert "$1$" not in page
        assert (
            html.unescape(re.sub("<.*?>", "", page)).count("<img") == str(result).count("<img") > 0
        )


def test_values_panel_shows_each_graph_at_the_top_pair(locations):
    source, target = map(REGIONS.index, locations.pairs[0])
    points = draw_panel(locations, "values").child_axes[0].collections[0].get_offsets()
    assert points[:, 1].tolist() == pytest.approx(sample_shifted_stack(8)[:, source, target])


def test_matrix_replaces_a_crowded_circle():
    graphs = np.random.default_rng(0).normal(size=(24, 20, 20))
    graphs[:12, 1:, 1:] += 9
    communities = {vertex: "odd" if vertex % 2 else "even" for vertex in reversed(range(20))}
    result = nc.locate(graphs, by=GROUPS, places="pairs", n_resamples=99)
    axes = nc.plot(result, communities=communities, ax=Figure().subplots()).axes[0]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["odd", "even"]
    is_drawn = ~np.ma.getmaskarray(axes.images[0].get_array())
    # Vertex 0 is the last row, and has no significant pair.
    assert (is_drawn.sum(), is_drawn[-1].any()) == (len(result.pairs), False)


def test_default_figure_has_no_empty_panel():
    titles = [axes.get_title() for axes in nc.plot(locate_shift(0)).axes]
    assert titles == ["No significant vertices"]
