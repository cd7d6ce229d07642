"""Writes the Methods paragraph of a result, from the procedure that ran."""

from collections.abc import Iterable, Mapping

from .._core import VERSION
from .._features.descriptors import DescriptorContext
from .._localization import LocalizationOptions, LocalizationResult
from .._output.result import join_words, pluralize
from .._permutation import StatisticResult
from .._procedures import TestProcedure
from .context import Study

_PAPER = "Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, Annals of Statistics 2020"
_PERMUTATION = "Winkler and others, NeuroImage 2014"
_CLUSTER_BOOTSTRAP = "Cameron, Gelbach and Miller, Review of Economics and Statistics 2008"
_SANDWICH = "Bell and McCaffrey, Survey Methodology 2002"
_WESTFALL_YOUNG = "Westfall and Young, Resampling-Based Multiple Testing 1993"
_SHAFFER = "Shaffer, Journal of the American Statistical Association 1986"
_BENJAMINI_HOCHBERG = "Benjamini and Hochberg, Journal of the Royal Statistical Society B 1995"


def format_paragraph(study: Study, *sentences: str) -> str:
    """Join `sentences` between those on the data and the model, and that on the software."""
    seed = "" if study.seed is None else f", with random seed {study.seed}"
    software = f"The analysis used netcontrast {VERSION}{seed}."
    return " ".join(filter(None, (*_describe_data(study), *sentences, software)))


def _describe_data(study: Study) -> list[str]:
    report, design = study.graphs.report, study.design
    graph_type = "weighted " * report.weighted + ("directed" if report.directed else "undirected")
    graphs = pluralize(study.graphs.graph_count, f"{graph_type} graph")
    vertices = pluralize(report.n_vertices, "vertex", "vertices")
    sentences = [f"We analysed {graphs} on {vertices if report.aligned else 'unmatched vertices'}."]
    if report.arms:
        units = pluralize(report.units_per_bucket or 0, "randomisation unit")
        sentences.append(f"Each graph was a bucket of {units} of one arm.")
    if report.weights not in ("", "used as values"):
        steps = report.weights.removesuffix(", used as values")
        sentences.append(f"The edge weights were preprocessed ({steps}).")
    exclusions = [
        pluralize(count, singular, plural)
        for count, singular, plural in (
            (len(report.missing_files), "absent graph", "absent graphs"),
            (len(study.dropped), "graph with a missing variable", "graphs with a missing variable"),
            (report.missing_pairs, "pair with a missing weight", "pairs with a missing weight"),
            (report.unshared_vertices, "unshared vertex", "unshared vertices"),
        )
        if count
    ]
    if exclusions:
        sentences.append(f"We excluded {join_words(exclusions)}.")
    if design.observation_count < study.graphs.graph_count:
        sentences.append(
            f"Each subject's repeated graphs were averaged into {design.observation_count:,} "
            "observations in total."
        )
    sentences.append(f"The model was {design.model_description}.")
    return sentences


def describe_descriptors(procedure: TestProcedure) -> str:
    context = procedure.context
    if not isinstance(context, DescriptorContext):
        return ""
    text = "Each graph was reduced to its simple undirected graph, and summarised by"
    if procedure.null_name == "vertices":
        return f"{text} log ratios of its densities of edges, wedges, triangles and 3-edge paths."
    descriptors = context.descriptors
    families = join_words(dict.fromkeys(descriptors.families))
    text += f" {len(descriptors.names)} descriptors that ignore vertex labels ({families})."
    if context.graphs.aligned:
        return f"{text} The structure statistic was a ridge Hotelling statistic of all of them."
    return (
        f"{text} Each test statistic was a ridge Hotelling statistic: of one family, of all "
        "descriptors (joint), or of their absolute normal scores (dispersion)."
    )


def describe_descriptor_tests(procedure: TestProcedure) -> str:
    is_tested = procedure.is_permutation_test and procedure.reference != "none"
    if not (is_tested and isinstance(procedure.context, DescriptorContext)):
        return ""
    gate = "structure statistic's" if procedure.context.graphs.aligned else "overall"
    return (
        "The p-value of a single descriptor was adjusted for the others by the maximum statistic, "
        f"and was at least the {gate} p-value."
    )


def describe_procedure(procedure: TestProcedure) -> str:
    if procedure.reference == "none":
        return "The graphs were autocorrelated in time, and no valid test applied to this design."
    design, source = procedure.context.design, ""
    if procedure.is_permutation_test:
        source = _CLUSTER_BOOTSTRAP if design.nuisance.clusters else _PERMUTATION
    elif "independent edges" in procedure.reference:
        source = f"the model of {_PAPER}"
    # A description starts with either the name of its method or a full sentence.
    first, _, details = procedure.description.partition(". ")
    if not first.startswith("The "):
        first = f"We used the {first[0].lower()}{first[1:]}"
    first = first.removesuffix(".") + (f" ({source})." if source else ".")
    return " ".join(filter(None, (procedure.selection_reason, first, details)))


def describe_views(procedure: TestProcedure, results: Mapping[str, StatisticResult]) -> str:
    if procedure.reference == "none":
        return ""
    names_by_method: dict[str, list[str]] = {}
    for name, result in results.items():
        names_by_method.setdefault(result.method, []).append(name)
    views = "; ".join(f"{join_words(names)} ({how})" for how, names in names_by_method.items())
    if len(results) == 1:
        return f"The test statistic was {views}, at level {procedure.alpha:g}."
    adjustment = "Bonferroni's method"
    if procedure.is_permutation_test:
        adjustment = f"the min-p method ({_WESTFALL_YOUNG})"
        if len({result.resample_count for result in results.values()}) > 1:
            adjustment += ", with alpha divided between cheap and expensive statistics"
    return (
        f"The test statistics were {views}. Their p-values were adjusted by {adjustment}, at a "
        f"family-wise error rate of {procedure.alpha:g}."
    )


def describe_post_hoc_tests(names: Iterable[str]) -> str:
    return (
        f"Each two groups were then tested alone, with those of {join_words(names)} that applied, "
        f"and these p-values were adjusted by the Holm-Shaffer method ({_SHAFFER})."
    )


def describe_localization(
    procedure: TestProcedure,
    kinds: Iterable[str],
    options: LocalizationOptions,
    result: LocalizationResult,
) -> str:
    if procedure.reference == "none":
        return ""
    design = procedure.context.design
    sides = ("two-sided", "one-sided (greater)", "one-sided (less)")[options.sign]
    text = f"We ran {sides} tests of {join_words(kinds)}, with p-values from {result.method}"
    if options.controls_fdr and options.score_types and not procedure.has_serial_dependence:
        text += f", at a false discovery rate of {options.alpha:g} ({_BENJAMINI_HOCHBERG})"
        text += "; components had family-wise control" * options.tests_components
    else:
        text += f", at a family-wise error rate of {options.alpha:g} over all of them"
        text += f", by the maximum statistic ({_WESTFALL_YOUNG})" * procedure.is_permutation_test
    text += "."
    if options.cluster_threshold is not None:
        statistic = "t" if design.contrast_count == 1 else "F"
        text += (
            f" Components were formed at {statistic} > {options.cluster_threshold:g} and scored by "
            "their size (Zalesky, Fornito and Bullmore, NeuroImage 2010)."
        )
    elif options.tests_components:
        text += " Components were threshold-free (Baggio and others, Human Brain Mapping 2018)."
    if design.error_df > 0 and not procedure.has_serial_dependence:
        kind = f"cluster-robust ({_SANDWICH})" if design.has_declared_clusters else "least-squares"
        text += f" Standard errors were {kind}, with {design.error_df:.4g} degrees of freedom."
    if result.margins:
        text += " Confidence intervals were obtained by inverting the adjusted tests."
    return text


def describe_distances(procedure: TestProcedure, names: list[str], confidence: str) -> str:
    """`confidence` names the intervals or bounds, with their level."""
    if not names:
        return "No distance was estimable."
    variation = "assumed independent edges"
    if procedure.null_name == "graphs":
        unit = "clusters" if procedure.context.design.nuisance.clusters else "graphs"
        variation = f"allowed for variation between {unit} ({_SANDWICH})"
    titles = join_words(name.replace("frobenius", "Frobenius") for name in names)
    text = (
        f"We estimated the {titles} {'distances' if names[1:] else 'distance'} between the "
        f"expected adjacency matrices ({_PAPER}), with {confidence} that {variation}."
    )
    return text + " The operator distance was estimated on held-out data." * ("operator" in names)
