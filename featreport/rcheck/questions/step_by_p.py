"""What is asked of R for a search by p-value."""

from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse
from featreport.models.fitting import fit_frame
from featreport.models.inference.robust.sandwich import with_sandwich
from featreport.models.printing.r_code import Translation
from featreport.rcheck.live.messages import encode_tree
from featreport.rcheck.live.session import Answer
from featreport.rcheck.margins import ITERATED, Margin, p_value_scale
from featreport.rcheck.questions.fits import (
    Question,
    encode_model,
    relative,
    sum_tolerance,
)
from featreport.selection.stepwise.by_p_value import StepwiseByP


def ask_step_by_p(result: StepwiseByP) -> Question:
    frame, table = result.frame, result.table
    start = frame.with_terms(result.first)
    fit, translation = fit_frame(start, result.kind, quiet=True), Translation(start, pinned=True)
    fit = with_sandwich(fit, result.sandwich)
    lower, upper = (
        translation(parse(frame.terms.keep(terms).text))
        for terms in (result.lower, frame.terms.terms)
    )
    model = encode_model(fit, translation, upper)
    options = {
        name: getattr(result, name) for name in ("direction", "p_enter", "p_remove", "steps")
    }
    request = {"kind": "step_by_p", "model": model, "test": result.test, **options}
    request |= {"lower": encode_tree(lower), "upper": encode_tree(upper)}
    request["overdispersed"] = bool(result.overdispersion)
    ours = {f"df_residual: step {at}": relative(df) for at, df in table["df_residual"].items()}
    ours |= {f"p_value: step {at}": relative(p) for at, p in table["p_value"][1:].items()}
    rounding = sum_tolerance(fit) + (0 if fit.family.is_linear else ITERATED)

    def margins(answer: Answer) -> dict[str, Margin]:
        tested = (pair for pair in answer.values.items() if pair[0].startswith("p_value"))
        return {name: Margin(p_value_scale(value), rounding) for name, value in tested}

    title = f"step by p of {model['text']} from {deparse(lower)} to {deparse(upper)}, {options}"
    return Question("step", title, request, ours, margins=margins)
