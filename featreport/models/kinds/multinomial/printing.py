"""What nnet prints for a fit and for its summary."""

from featreport.core.arrays import Floats
from featreport.core.formatting import format_number, format_numbers, layout_matrix, layout_named
from featreport.models.printing.printouts import call, printed_names
lazy from featreport.models.fit import Fit


def print_model(fit: Fit, with_errors: bool) -> str:
    names, errors = printed_names(fit.design.columns), fit.standard_errors
    if not names:
        body = ["No coefficients"]
    elif fit.response.equations > 1:
        body = _by_class(fit, fit.estimates)
        body += ["", "Std. Errors:", *_by_class(fit, errors)] if with_errors else []
    elif with_errors:
        columns = [format_numbers(fit.estimates), format_numbers(errors)]
        body = layout_matrix(names, ["Values", "Std. Err."], columns)
    else:
        body = layout_named(names, format_numbers(fit.estimates))
    lines = [
        *("Call:", call(fit), "", "Coefficients:", *body, ""),
        f"Residual Deviance: {format_number(fit.deviance)} ",
        f"AIC: {format_number(fit.deviance + 2 * fit.rank)} ",
    ]
    if with_errors and fit.covariance.name:
        lines += ["", f"Standard errors are {fit.covariance.name}."]
    return "\n".join(lines)


def _by_class(fit: Fit, values: Floats) -> list[str]:
    columns = [format_numbers(each) for each in values.reshape(fit.response.equations, -1).T]
    return layout_matrix(
        printed_names(fit.response.classes[1:]), printed_names(fit.design.columns), columns
    )
