"""Every public function, class and method has a complete numpydoc docstring."""

import dataclasses
import inspect
import re

import netcontrast as nc
import pytest
from netcontrast._io.options import LoadOptions


def list_public_members(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from list_public_members(member)
            continue
        yield pytest.param(member, id=f"{module.__name__}.{name}")
        for attribute in (
            vars(member) if inspect.isclass(member) and member is not nc.InputError else ()
        ):
            if not attribute.startswith("_") and inspect.isroutine(
                method := getattr(member, attribute)
            ):
                yield pytest.param(method, id=f"{module.__name__}.{name}.{attribute}")


def parse_sections(member):
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(member.__doc__ or ""), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def parse_entry_names(section):
    declarations = (line.split(" :")[0] for line in section.splitlines() if line[:1].strip())
    return {name.lstrip("*") for declaration in declarations for name in declaration.split(", ")}


@pytest.mark.parametrize("member", list(list_public_members(nc)))
def test_docstring_is_complete(member):
    sections = parse_sections(member)
    is_method = "." in member.__qualname__
    assert is_method or ">>> " in sections.get("Examples", "")
    if dataclasses.is_dataclass(member):
        fields = {field.name for field in dataclasses.fields(member) if field.name[0] != "_"}
        assert fields <= parse_entry_names(sections.get("Attributes", ""))
    elif inspect.isclass(member):
        assert sections.keys() & {"Parameters", "Attributes"}
    else:
        signature = inspect.signature(member)
        assert member.__doc__
        names = (
            ["a", "b", *LoadOptions.__annotations__] if member is nc.load else signature.parameters
        )
        assert parse_entry_names(sections.get("Parameters", "")) == set(names) - {"self"}
        assert sections.keys() & {"Returns", "Yields"} or signature.return_annotation is None
    if member.__module__.startswith(("netcontrast.minimax", "netcontrast.literature")):
        assert "References" in sections or inspect.isclass(member)
