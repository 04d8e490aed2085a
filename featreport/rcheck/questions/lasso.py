"""What is asked of glmnet for a lasso."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from featreport.comparison.cross_validation.held_out import with_training_knots
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Name, Text
from featreport.models.printing.r_code import Translation, call
from featreport.rcheck.live.messages import encode_numbers, encode_tree
from featreport.rcheck.questions.fits import Quantity, Question, Unasked, encode_call, relative
from featreport.selection.lasso.result import Lasso
from featreport.selection.lasso.validation import MOST_EXACT_CELLS
from featreport.selection.predictors import predictor_columns

_MOST_TERMS = 2000  # R's formulas run out of stack
_ITERATED = 1e-5  # both programs stop near the optimum, not at it
_BUILT_IN = ("gaussian", "binomial", "poisson")


def ask_lasso(result: Lasso) -> Iterator[Question | Unasked]:
    frame, family = result.frame, result.kind.family
    columns, names, owners = predictor_columns(frame)
    by_term = result.unit == "term"
    labels = np.array(frame.terms.labels)[owners] if by_term else np.array(names)
    penalised = ~np.isin(labels, result.include)
    has_groups = by_term and np.bincount(owners[penalised]).max(initial=0) > 1
    if has_groups:
        yield Unasked("the lasso's path (glmnet cannot keep a term's columns together)")
        return
    if result.kind.estimates_shape:
        yield Unasked("the lasso's path (glmnet does not estimate theta)")
        return
    if not 2 <= len(names) <= _MOST_TERMS or len(result.table) < 2:
        yield Unasked(f"the lasso's path (it takes two lambdas, and 2 to {_MOST_TERMS:,} columns)")
        return

    x, response, table = np.array(columns).T, result.kind.read_response(frame), result.table
    folds = result.folds.to_numpy()
    # cv.glmnet needs three folds, keeps the knots of all rows, and caps a logistic model's losses.
    by_row = result.folds.index.equals(frame.index)  # and not by the cases of a table
    validates = by_row and result.n_folds > 2 and x.size <= MOST_EXACT_CELLS
    if validates and by_term:
        is_capped = family.is_binomial and family.is_canonical
        validates = not is_capped and with_training_knots(frame, folds != 1) is frame
    ours = _numbered("lambda", table["lambda"])
    if validates:
        ours |= _numbered("cv_error", table["cv_error"])
        ours |= _numbered("cv_se", table["cv_se"], table["cv_error"])
        ours |= {name: relative(getattr(result, name)) for name in ("lambda_min", "lambda_1se")}
        if result.relax and isinstance(result.rule, str):
            ours["gamma"] = relative(result.gamma)
    else:
        yield Unasked("the lasso's held-out errors and its choice of lambda")

    # The spread of the response, on the scale of the linear predictor.
    mean = np.array([np.average(response.y, weights=response.full_weights)])
    scale = response.y.std() / abs(family.slope(family.predictor(mean), mean)[0])
    spreads = np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    standard = (x - x.mean(axis=0) * frame.terms.intercept) / spreads
    is_unique = bool(np.linalg.matrix_rank(standard) == len(names))
    if is_unique:
        coef = np.append(0, result.coef)[-len(names) - 1 :]
        floors = np.append(1 + abs(x.mean(axis=0) / spreads).max(), 1 / spreads)
        ours |= _numbered("coefficient", coef, scale * floors, first=0)
    else:  # aliased columns can share their coefficients in many ways
        ours |= _numbered("linear predictor", result.predict(type="link"), scale)

    translation = Translation(frame)
    arguments = {"data": Name("data"), **translation.arguments(), "method": Text("model.frame")}
    model = encode_call(translation, call("lm", translation.formula(), **arguments))
    options = {"alpha": result.alpha, "relax": result.relax, "rule": result.rule_name}
    plain = str(family).removeprefix("quasi")
    request = {
        "kind": "lasso",
        "model": model,
        "family": plain if plain in _BUILT_IN else encode_tree(parse(_as_call(str(family)))),
        "y": encode_numbers(response.y),
        "weights": encode_numbers(response.full_weights),
        "penalised": encode_numbers(penalised),
        "lambdas": None if result.lambdas is None else encode_numbers(np.array(result.lambdas)),
        "folds": encode_numbers(folds) if validates else None,
        # Rounded, so that a record serves on another machine.
        "lambda": result.rule
        if result.rule_name == "given"
        else float(f"{result.lambda_chosen:.6g}"),
        "gamma": result.gamma,
        "unique": is_unique,
        **options,
    }
    title = f"{family} lasso of {model['text']} with {list(result.include)}, {options}"
    yield Question("lasso", title, request, ours, _ITERATED)


def _as_call(family: str) -> str:
    return family if "(" in family else f"{family}()"


def _numbered(
    name: str, values: ArrayLike, floors: ArrayLike = 0, first: int = 1
) -> dict[str, Quantity]:
    pairs = zip(*np.broadcast_arrays(values, floors), strict=True)
    return {f"{name}: {number}": relative(*pair) for number, pair in enumerate(pairs, first)}
