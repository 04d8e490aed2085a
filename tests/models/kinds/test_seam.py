"""Nothing outside models/kinds/ asks which kind of model it has."""

import ast
import re
from pathlib import Path

import pytest

import featreport as fr
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.registry import KINDS

PACKAGE = Path(fr.__file__).parent
EXEMPT = (
    "models/kinds/",
    "numerics/",  # below the kinds: a solver may have a quicker way for some likelihoods
    "rcheck/margins.py",
)
_NAME = re.compile(
    r"(family|kind)\.(name|function|title|link|variance_name|deviance_key|loss_key)$"
    r"|^type\(.*(family|kind)\)$"
)


def class_names(base):
    return {base.__name__}.union(*map(class_names, base.__subclasses__()))


def is_switch(node):
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        texts = list(map(ast.unparse, sides))
        constants = [n.value for side in sides for n in ast.walk(side) if type(n) is ast.Constant]
        names_a_family = any(value is None or value in KINDS for value in constants)
        is_family = any(text.endswith("family") for text in texts)
        return any(map(_NAME.search, texts)) or (is_family and names_a_family)
    if isinstance(node, ast.Match):
        return bool(_NAME.search(ast.unparse(node.subject)))
    if isinstance(node, ast.Call):
        function = ast.unparse(node.func)
        if function in ("isinstance", "issubclass"):
            return bool(class_names(Kind) & set(re.findall(r"\w+", ast.unparse(node.args[1]))))
        owner, _, method = function.rpartition(".")
        if method == "get":
            return any(_NAME.search(ast.unparse(key)) for key in node.args[:1])
        return method in ("startswith", "endswith") and bool(_NAME.search(owner))
    return isinstance(node, ast.Subscript) and bool(
        re.search(r"family\.name$", ast.unparse(node.slice))
    )


def switches(source):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if is_switch(node)]


@pytest.mark.parametrize(
    "source",
    [
        "fit.family is None",
        "family in ('poisson', 'binomial')",
        "fit.family.name == other.family.name",
        "family.name.startswith('quasi')",
        "result.kind.deviance_key != 'rss'",
        "{'rss': 'mse'}.get(fit.kind.deviance_key)",
        "LABELS[fit.family.name]",
        "isinstance(fit.kind, Linear | None)",
        "type(fit.kind) is Generalized",
        "match fit.family.name:\n    case _: pass",
    ],
)
def test_a_switch_is_seen(source):
    assert switches(source)


def test_no_module_has_one():
    paths = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    assert "models/fit.py" in paths
    found = [
        f"{name}: {switch}"
        for name, path in paths.items()
        if not name.startswith(EXEMPT)
        for switch in switches(path.read_text("utf-8"))
    ]
    assert found == []
