"""Static import graphs of Python packages and Rust crates, with one node per file."""

import ast
import graphlib
import re

_RUST_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
_RUST_USE = re.compile(r"\b(pub(?:\([^)]*\))?\s+)?use\s+([^;<]+);")
_RUST_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
_RUST_MODULE_ROOTS = ("mod.rs", "lib.rs")


def find_cycle(graph):
    """Returns the nodes of a cycle in which each imports the next, or None if there is none."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


def build_python_import_graph(package_directory):
    """Maps each module of a package to the set of the package's modules that it imports.

    Imports inside functions and under `TYPE_CHECKING` count. Extension modules and their `.pyi`
    stubs do not.
    """

    def get_module_name(path):
        parts = path.relative_to(package_directory.parent).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    paths = {get_module_name(path): path for path in package_directory.rglob("*.py")}
    modules = paths.keys() | set(map(get_module_name, package_directory.rglob("*.pyi")))
    graph = {}
    for module, path in paths.items():
        package = path.parent.relative_to(package_directory.parent).parts
        imported = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                source = ".".join(filter(None, [*base, node.module]))
                submodules = (f"{source}.{alias.name}" for alias in node.names)
                imported |= {name if name in modules else source for name in submodules}
        graph[module] = (imported & paths.keys()) - {module}
    return graph


def _remove_rust_test_items(code):
    """Removes every item with the attribute `#[cfg(test)]` from code that has no literals."""
    while (start := code.find("#[cfg(test)]")) >= 0:
        depth = 0
        for token in re.finditer(r"[][(){};]", code[start:]):
            depth += (token[0] in "[({") - (token[0] in "])}")
            if depth == 0 and token[0] in ";}":
                break
        code = code[:start] + code[start + token.end() :]
    return code


def _flatten_use_tree(tree):
    """Yields the local name and the path of each leaf of a Rust `use` tree."""
    prefixes, path, alias = [()], (), None
    tokens = iter([*re.findall(r"\w+|[{},*]", tree), ","])
    for token in tokens:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = ()
        elif token in ",}":
            if path:
                leaf = prefixes[-1] + (() if path == ("self",) else path)
                yield alias or leaf[-1], leaf
            path, alias = (), None
            if token == "}":
                prefixes.pop()
        elif token == "as":
            alias = next(tokens)
        else:
            path += (token,)


class _RustCrate:
    """The non-test modules of a crate. A module is the tuple of its path segments."""

    def __init__(self, source_directory):
        #: For each module, the paths that its code refers to.
        self.references = {}
        #: For each module, the path of each name that its `use` declarations bind.
        self.bindings = {}
        self._parse_module((), source_directory / "lib.rs")

    def _parse_module(self, module, file):
        code = _RUST_COMMENT_OR_LITERAL.sub(" ", file.read_text(encoding="utf-8"))
        code = _remove_rust_test_items(code)
        is_root = file.name in _RUST_MODULE_ROOTS
        inline_paths = _RUST_PATH.findall(_RUST_USE.sub("", code))
        self.references[module] = [tuple(path.split("::")) for path in inline_paths]
        self.bindings[module] = {}
        for visibility, tree in _RUST_USE.findall(code):
            for name, path in _flatten_use_tree(tree):
                self.bindings[module][name] = path
                if not (visibility and is_root):
                    self.references[module].append(path)
        directory = file.parent if is_root else file.with_suffix("")
        for name in re.findall(r"\bmod (\w+);", code):
            child = directory / f"{name}.rs"
            self._parse_module(
                (*module, name), child if child.exists() else directory / name / "mod.rs"
            )

    def resolve_path(self, module, path):
        """Returns the module that defines `path`, following re-exports.

        A path into another crate resolves to `module` itself.
        """
        for index, segment in enumerate(path):
            if segment == "crate":
                module = ()
            elif segment == "super":
                module = module[:-1]
            elif (*module, segment) in self.references:
                module = (*module, segment)
            elif segment != "self":
                target = self.bindings[module].get(segment)
                if segment != "*" and target and target[0] != segment:
                    return self.resolve_path(module, target + path[index + 1 :])
                break
        return module


def build_rust_import_graph(source_directory):
    """Maps each module of a crate, such as `io::text`, to the set of modules that it uses.

    `use` declarations and qualified paths count, and they refer to the file that defines the item.
    `mod` declarations, `pub use` re-exports in `mod.rs` and `lib.rs`, and test code do not count.
    """
    crate = _RustCrate(source_directory)

    def format_module(module):
        return "::".join(module) or "crate"

    return {
        format_module(module): {format_module(crate.resolve_path(module, path)) for path in paths}
        - {format_module(module)}
        for module, paths in crate.references.items()
    }
