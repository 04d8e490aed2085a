"""What other R packages write in formulas: why featreport cannot fit it, and what to do instead."""

from collections.abc import Iterable

from featreport.core.errors import FeatreportError, is_slip, suggestion
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Call, Chain, Constant, Name, Node, Number, joined

RANDOM_EFFECTS = (
    "Random effects are not supported: featreport fits lm and glm. Give each group a fixed effect "
    'with factor({group}), or allow for groups in the errors with .with_vcov(cluster="{group}").'
)
INSTRUMENTS = "Instrumental variables are not supported."
_SURVIVAL = (
    "Survival models are not supported. For a constant hazard, fit a Poisson glm: "
    "status ~ x + offset(log(time))."
)
_SPLINE = "For a curve with a set number of degrees of freedom, write ns(x, df = 4)."
_COLUMN = "Make it a column of the data first, with the rows in order of time: "
_GAPS = {
    ("Surv", "Surv2", "Hist", "tt", "tmerge"): _SURVIVAL,
    ("strata", "strat"): (
        "Stratified Cox and conditional logistic models are not supported. factor(g) gives each "
        "stratum an intercept, which suits large strata but biases a logistic model of small "
        "matched sets."
    ),
    ("cluster",): 'Leave it out, and cluster the errors of the fit with .with_vcov(cluster="id").',
    ("frailty", "frailty.gamma", "frailty.gaussian", "re"): RANDOM_EFFECTS.format(group="g"),
    ("Error",): (
        "Error strata are not supported. For effects within subjects, add factor(subject); for "
        'those between them, fit each subject\'s mean, or use .with_vcov(cluster="subject").'
    ),
    ("s", "lo", "pspline", "pb", "cs"): f"Penalised smooths are not supported. {_SPLINE}",
    ("te", "ti", "t2"): (
        "Penalised smooths are not supported. For a surface, write ns(x, df = 3) * ns(z, df = 3)."
    ),
    ("rcs", "rcspline.eval", "cr"): (
        "A restricted cubic spline is a natural spline: for k knots, write ns(x, df = k - 1). "
        "Its default knots differ; set them with knots = and Boundary.knots =."
    ),
    ("pol",): "For a polynomial, write poly(x, 2, raw = TRUE).",
    ("lsp",): "For a linear spline, write bs(x, degree = 1, knots = c(...)).",
    ("lag", "Lag", "L", "l", "shift"): (
        f'Lags are not supported. {_COLUMN}data["x"].shift(1), or in a panel '
        'data.groupby("id")["x"].shift(1).'
    ),
    ("lead", "f"): (
        f'Leads are not supported. {_COLUMN}data["x"].shift(-1), or in a panel '
        'data.groupby("id")["x"].shift(-1).'
    ),
    ("diff", "d"): (
        f'Differences between rows are not supported. {_COLUMN}data["x"].diff(), or in a panel '
        'data.groupby("id")["x"].diff().'
    ),
    ("i",): (
        'For fixest\'s i(g), write factor(g), or relevel(factor(g), ref = "a"); for i(g, x), '
        "factor(g):x. For arithmetic, write I()."
    ),
    ("sw", "sw0", "csw", "csw0"): "One formula is one model. Give compare() a list of formulas.",
    ("ridge",): "Penalised terms are not supported. lasso() fits the lasso and the elastic net.",
    ("catg", "as_factor"): "Write factor(x).",
    ("fct_relevel",): 'Write relevel(factor(x), ref = "a").',
    ("cut2", "ntile"): "Write cut(x, quantile(x), include.lowest = TRUE).",
    ("if_else", "case_when"): "Write ifelse(condition, yes, no).",
    ("logit",): "Write qlogis(p).",
    ("ln",): "Write log(x).",
    ("center",): "Write scale(x, scale = FALSE).",
    ("standardize",): "Write scale(x).",
}
_REMEDIES = {name: remedy for names, remedy in _GAPS.items() for name in names}


def unknown_function(node: Call, known: Iterable[str]) -> FeatreportError:
    lead, bare = f"Unknown function {node.function}().", node.function.rpartition("::")[2]
    if bare in _REMEDIES:
        return node.error(f"{lead} {_REMEDIES[bare]}")
    hint = suggestion(bare, [name for name in known if is_slip(bare, name)])
    return node.error(f"{lead}{hint} Add your own with functions=, or make it a column.")


def misread_bar(node: Chain) -> FeatreportError:
    """For a `|` among the terms that cannot be meant as "or"."""
    first, second, *_ = node.operands
    span = node.span
    is_enclosed = span is not None and span.source[: span.start].rstrip().endswith("(")
    if is_enclosed and len(node.operands) == 2:
        groups = _addends(second)
        lead = RANDOM_EFFECTS.format(group=groups[0].name if isinstance(groups[0], Name) else "g")
    else:
        effects = [each for each in _addends(second) if not isinstance(each, Number)]  # lfe's 0
        right = deparse(joined("+", [*_addends(first), *map(_as_factor, effects)]))
        fixed = (
            f"For fixed effects, write them as factors: {right}." if effects else f"Write {right}."
        )
        lead = (
            "Here '|' would be a logical \"or\", as in R's lm. "
            f"{fixed} For clusters, use with_vcov(cluster=...). "
            "Instruments and two-part models are not supported."
        )
    if any(isinstance(each, Number | Chain) for each in node.operands):
        return node.error(lead)
    return node.error(f'{lead} If you do mean "or", write I({deparse(node)}).')


def _as_factor(node: Node) -> Node:
    """fixest writes firm^year for the combinations of two columns."""
    if isinstance(node, Chain) and {*node.operators} <= {"^", ":"}:
        unnamed = (None,) * len(node.operands)
        return Call("interaction", (*node.operands, Constant("TRUE")), (*unnamed, "drop"))
    return Call("factor", (node,), (None,)) if isinstance(node, Name) else node


def _addends(node: Node) -> tuple[Node, ...]:
    return node.operands if isinstance(node, Chain) and {*node.operators} == {"+"} else (node,)
