"""Parses GraphML, GEXF and GML into a stream of nodes and edges whose attributes are text.

networkx is not used, because it reads GML's `3e-05` as 3, ignores GraphML's defaults, and drops
nested graphs. igraph has no GEXF reader.
"""

import html
import io
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from .._errors import InputError

type Attributes = dict[str, str]


class Graph(NamedTuple):
    """The start of a top-level graph."""

    directed: bool


class Node(NamedTuple):
    id: str
    attributes: Attributes


class Edge(NamedTuple):
    source: str
    target: str
    attributes: Attributes
    #: `None` if the edge has the direction of its top-level graph.
    directed: bool | None


type Record = Graph | Node | Edge


def _add_attribute(attributes: Attributes, name: str, value: str) -> None:
    """Adds a non-empty value. Different values of one name are joined, and so are not a number."""
    if (value := value.strip()) and attributes.setdefault(name, value) != value:
        attributes[name] += f", {value}"


def _pop_required(attributes: Attributes, name: str, element_name: str) -> str:
    if name not in attributes:
        raise InputError(f"every {element_name} must have {name!r}; got only {attributes}")
    return attributes.pop(name)


def _create_node(fields: Attributes, attributes: Attributes) -> Node:
    return Node(_pop_required(fields, "id", "node"), attributes)


def _create_edge(fields: Attributes, attributes: Attributes, directed: bool | None) -> Edge:
    source = _pop_required(fields, "source", "edge")
    return Edge(source, _pop_required(fields, "target", "edge"), attributes, directed)


def _iterate_elements(content: bytes) -> Iterator[tuple[bool, str, ElementTree.Element]]:
    """Yields whether an element starts or ends, its tag, and the element.

    The root's namespace is removed from tags. Nodes and edges are cleared after their end.
    """
    if b"<!ENTITY" in content:
        raise InputError("XML entity declarations (<!ENTITY) are not supported", kind="unsupported")
    namespace = None
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if namespace is None:
            namespace = element.tag[: element.tag.find("}") + 1]
        tag = element.tag.removeprefix(namespace)
        yield event == "start", tag, element
        if event == "end" and tag in ("node", "edge"):
            element.clear()


def parse_graphml(content: bytes) -> Iterator[Record]:
    names: dict[str | None, str] = {}
    defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
    # The default direction of each open graph, with the innermost last.
    directions: list[bool] = []
    for is_start, tag, element in _iterate_elements(content):
        if is_start:
            if tag == "graph":
                directions.append(element.get("edgedefault") == "directed")
                if len(directions) == 1:
                    yield Graph(directions[0])
        elif tag in defaults:
            attributes: Attributes = {}
            for child in element:
                if (key := child.get("key")) is not None:
                    _add_attribute(attributes, names.get(key, key), child.text or "")
                    # yEd keeps the label inside the node's graphics.
                    if len(child) and (label := child.findtext(".//{*}NodeLabel", "").strip()):
                        attributes.setdefault("label", label)
            attributes = defaults[tag] | attributes
            if tag == "node":
                yield _create_node(element.attrib, attributes)
            else:
                flag = element.get("directed")
                directed = directions[-1] if flag is None else flag in ("true", "1")
                yield _create_edge(element.attrib, attributes, directed)
        elif tag == "graph":
            directions.pop()
        elif tag == "key":
            names[element.get("id")] = name = element.get("attr.name", element.get("id", ""))
            for domain, domain_defaults in defaults.items():
                if element.get("for", "all") in (domain, "all"):
                    _add_attribute(domain_defaults, name, element.findtext("{*}default", ""))
        elif tag == "hyperedge":
            raise InputError("GraphML's <hyperedge> is not supported", kind="unsupported")


def parse_gexf(content: bytes) -> Iterator[Record]:
    names: dict[tuple[str, str], str] = {}
    defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
    for is_start, tag, element in _iterate_elements(content):
        if is_start:
            if tag == "graph":
                yield Graph(element.get("defaultedgetype") == "directed")
        elif tag in defaults:
            attributes: Attributes = {}
            for name in element.attrib.keys() - {"id", "source", "target", "type"}:
                _add_attribute(attributes, name, element.attrib[name])
            for value in element.iterfind("{*}attvalues/*") if len(element) else ():
                # GEXF 1.0 has `id` in place of `for`.
                key = value.get("for", value.get("id", ""))
                _add_attribute(attributes, names.get((tag, key), key), value.get("value", ""))
            attributes = defaults[tag] | attributes
            if tag == "node":
                yield _create_node(element.attrib, attributes)
            else:
                edge_type = element.get("type")
                directed = None if edge_type is None else edge_type == "directed"
                yield _create_edge(element.attrib, attributes, directed)
        elif tag == "attributes" and (domain := element.get("class", "")) in defaults:
            for declaration in element:
                key = declaration.get("id", "")
                names[domain, key] = name = declaration.get("title", key)
                _add_attribute(defaults[domain], name, declaration.findtext("{*}default", ""))


#: A comment, the end of a list, a key with its value, or else any other token, which is invalid.
_GML_ITEM = re.compile(
    r"""\#.* | (?P<end>\])
    | (?P<key>[^\W\d][\w.]*+) (?:\s|\#.*+)*+ (?: (?P<start>\[) | "(?P<text>[^"]*+)"
                                              | (?P<number>[^\s\[\]"\#]++) )
    | (?P<invalid>\S+)""",
    re.VERBOSE,
)
_CHARACTER_REFERENCE = re.compile(r"&#?\w+;")


def parse_gml(content: bytes) -> Iterator[Record]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        # The specification's encoding. igraph and Gephi write UTF-8.
        text = content.decode("latin-1")
    # The key and the attributes of each open list, with the innermost last.
    open_lists: list[tuple[str, Attributes]] = [("", {})]
    for item in _GML_ITEM.finditer(text):
        key, kind = item["key"], item.lastgroup
        if kind == "number":
            _add_attribute(open_lists[-1][1], key, item[kind])
        elif kind == "text":
            _add_attribute(open_lists[-1][1], key, _CHARACTER_REFERENCE.sub(_unescape, item[kind]))
        elif kind == "start":
            open_lists.append((key, {}))
        elif kind == "end" and len(open_lists) > 1:
            key, attributes = open_lists.pop()
            parent_key, parent_attributes = open_lists[-1]
            if key == "graph" and not parent_key:
                yield Graph(attributes.get("directed", "0") != "0")
            elif key == "node" and parent_key == "graph":
                yield _create_node(attributes, attributes)
            elif key == "edge" and parent_key == "graph":
                flag = attributes.pop("directed", None)
                yield _create_edge(attributes, attributes, None if flag is None else flag != "0")
            else:
                parent_attributes[key] = "[...]"
        elif kind is not None:
            line_number = text.count("\n", 0, item.start()) + 1
            raise InputError(
                f"line {line_number}: expected a GML key and its value; got {item[0][:40]!r}"
            )
    if len(open_lists) > 1:
        raise InputError(f"the GML file is truncated: the list {open_lists[-1][0]!r} is not closed")


def _unescape(reference: re.Match[str]) -> str:
    return html.unescape(reference[0])
