"""Everything public is typed and documented, and its examples run."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import pytest

import featreport as fr

PUBLIC = {name: getattr(fr, name) for name in fr.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}


def section(function, title):
    pattern = rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)"
    found = re.search(pattern, inspect.getdoc(function) or "", re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def faults(function):
    """Where a function's docstring and annotations fall short of its signature."""
    signature = inspect.signature(function)
    taken = {name: each for name, each in signature.parameters.items() if name != "self"}
    entries = re.findall(r"^(\S[^:\n]*).*\n +\S", section(function, "Parameters"), re.MULTILINE)
    described = {name.strip("* ") for entry in entries for name in entry.split(",")}
    yield from (f"{name} is not described" for name in taken.keys() - described)
    yield from (f"{name} is not a parameter" for name in described - taken.keys())
    if signature.return_annotation is not None and not section(function, "Returns"):
        yield "there is no Returns section"
    types = {name: each.annotation for name, each in taken.items()}
    for name, annotation in (types | {"the result": signature.return_annotation}).items():
        if annotation is signature.empty or str(annotation) in ("Any", "typing.Any"):
            yield f"{name} has no real type"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_its_parameters_and_result(name):
    assert list(faults(FUNCTIONS[name])) == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_runs(name):
    owner = FUNCTIONS[name]
    example = doctest.DocTestParser().get_doctest(
        section(owner, "Examples"), {name: owner}, name, None, 0
    )
    assert example.examples
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_describes_its_methods_and_properties(name):
    owner = CLASSES[name]
    assert not (owner.__doc__ or f"{name}(").startswith(f"{name}("), "a dataclass's own docstring"
    found = []
    for label, member in inspect.getmembers(owner):
        if label.startswith("_"):
            continue
        if inspect.isfunction(member):
            found += [f"{label}: {fault}" for fault in faults(member)]
        elif isinstance(member, property | cached_property) and not any(
            getattr(vars(base).get(label), "__doc__", None) for base in owner.__mro__
        ):
            found.append(f"{label} has no docstring")
    assert found == []


def test_type_checkers_see_the_names_that_python_does():
    tree = ast.parse(Path(fr.__file__).read_text("utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    seen = {name.name: node.module for node in imports for name in node.names}
    assert seen == {name: getattr(fr, name).__module__ for name in fr.__all__}


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, featreport; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
