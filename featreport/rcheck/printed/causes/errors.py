"""Causes in the standard errors alone: a robust covariance on one side, or another one."""

from collections.abc import Iterator
from itertools import chain

from featreport.models.inference.robust.sandwich import with_sandwich
from featreport.rcheck.printed.agreement import compare_output
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change
from featreport.rcheck.printed.covariances import with_usual_sandwiches

_TOLERANCE = 1e-6  # of a first look; the refit is then checked as the user asked


def only_errors_differ(evidence: Evidence) -> bool:
    found = compare_output(evidence.main, [evidence.fit], _TOLERANCE, own_errors=True)
    return found.agrees_in("estimate") and evidence.main.has_errors and not found.ok


def covariance_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    fit, plain = evidence.fit, with_sandwich(evidence.fit, None)
    if not compare_output(evidence.main.without_intervals, [fit], _TOLERANCE).agrees_in("estimate"):
        return
    shown = [output.without_intervals for output in evidence.outputs]
    shown = [output for output in shown if output.has_errors]
    for output in sorted(shown, key=lambda output: output.kind != "coeftest"):
        if compare_output(output, [fit], _TOLERANCE, own_errors=True).agrees_in("std_error"):
            continue
        robust = with_usual_sandwiches(fit, output) if output.kind != "summary" else ()
        for other in chain([plain], robust):
            if other.covariance.recipe == fit.covariance.recipe:
                continue
            if compare_output(output, [other], _TOLERANCE, own_errors=True).ok:
                theirs, ours = (each.covariance.name or "the model's own" for each in (other, fit))
                reason = f"R's standard errors are {theirs}, and yours are {ours}."
                yield [Change("(errors)", reason, {"vcov": other.covariance.recipe})]
