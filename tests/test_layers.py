"""No source files import each other in a cycle, and the Rust modules are layered.

`lint-imports` checks the layers of the Python package.
"""

from pathlib import Path

import pytest

from tests.support.import_graph import (
    build_python_import_graph,
    build_rust_import_graph,
    find_cycle,
)

ROOT = Path(__file__).parents[1]
#: Each layer may use only the layers before it.
RUST_LAYERS = [
    "runtime",
    "labels",
    "store",
    "io",
    "linalg",
    "resample",
    "edge_null",
    "diff",
    "descriptors",
    "monitor",
]


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def test_rust_layers_use_only_lower_layers():
    dependencies = {}
    for module, imports in build_rust_import_graph(ROOT / "rust/core/src").items():
        layer = module.split("::")[0]
        dependencies.setdefault(layer, set()).update(
            {name.split("::")[0] for name in imports} - {layer}
        )
    assert {"runtime", "store"} <= dependencies["linalg"]
    for index, layer in enumerate(RUST_LAYERS):
        assert not dependencies[layer] & set(RUST_LAYERS[index:]), layer
    assert find_cycle(dependencies) is None


@pytest.mark.parametrize("crate", ["core", "bindings"])
def test_rust_files_have_no_import_cycle(crate):
    graph = build_rust_import_graph(ROOT / "rust" / crate / "src")
    assert any(graph.values())
    assert not (cycle := find_cycle(graph)), " -> ".join(cycle)


def test_python_files_have_no_import_cycle():
    graph = build_python_import_graph(ROOT / "python/netcontrast")
    assert "netcontrast._cli" in graph["netcontrast.__main__"]
    assert not (cycle := find_cycle(graph)), " -> ".join(cycle)


@pytest.mark.parametrize(
    ("code", "has_cycle"),
    [
        ("import package.a", True),
        ("from package import a", True),
        ("from package import A", True),
        ("from ..a import A", True),
        ("if TYPE_CHECKING:\n    from package.a import A", True),
        ("def load():\n    from .. import a", True),
        ("from package import _core", False),
        ("import a  # import package.a", False),
    ],
)
def test_python_cycle_detection(tmp_path, code, has_cycle):
    files = {
        "__init__.py": "from package.a import A",
        "_core.pyi": "from package.a import A",
        "a.py": "from .inner.b import B",
        "inner/__init__.py": "",
        "inner/b.py": code,
    }
    graph = build_python_import_graph(write_files(tmp_path / "package", files))
    assert bool(find_cycle(graph)) == has_cycle


@pytest.mark.parametrize(
    ("code", "has_cycle"),
    [
        ("use crate::a::A;", True),
        ("use crate::{runtime::{self, Pool}, Alias as Other};", True),
        ("use super::super::a::*;", True),
        ("use super::Parent;", True),
        ("pub use crate::a::A;", True),
        ("fn run() { crate::a::run::<u8>() }", True),
        ("#[cfg(test)]\nmod tests { fn f() { '{'; } }\nuse crate::a::A;", True),
        ("#[cfg(test)]\nmod tests { fn f() {} use crate::a::A; }", False),
        ("#[cfg(test)]\nuse crate::{a::A, Alias};", False),
        ('/// See [`crate::a::A`].\nconst S: &str = "crate::a::A";', False),
        ("use std::a::A;", False),
    ],
)
def test_rust_cycle_detection(tmp_path, code, has_cycle):
    files = {
        "lib.rs": "mod a; mod inner; #[cfg(test)] mod tests; pub use a::A as Alias;",
        "a.rs": "use crate::inner::B;",
        "inner/mod.rs": "mod b; pub(crate) use b::B; pub struct Parent(b::Field);",
        "inner/b.rs": code,
    }
    assert bool(find_cycle(build_rust_import_graph(write_files(tmp_path, files)))) == has_cycle
