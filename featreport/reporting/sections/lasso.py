"""What a report says of a lasso."""

from featreport.core.tables import Table
from featreport.reporting.charts import lasso_charts
from featreport.reporting.content import Fold, Paragraph, Section, Tabulation, gallery, part
from featreport.reporting.folding import folded_table, shorten, warning_blocks
from featreport.reporting.sections.models import facts, formula_line
from featreport.reporting.sections.selections import verdict_block
lazy from featreport.selection.lasso.result import Lasso

# The glossary's held-out error is of rows that had no say in the choice, and these rows had.
_TUNING = {"cv_error": "tuning_error", "cv_se": "tuning_se"}


def lasso_section(lasso: Lasso) -> Section:
    """The shrunken model. The plain refit is another model, whose p-values would mislead."""
    frame, choices = lasso.frame, lasso.choices
    event = lasso.kind.read_response(frame).event
    notes = [*([event.sentence] if event else []), *lasso.notes]
    answer = (
        verdict_block(lasso),
        formula_line(lasso.formula),
        facts(None, len(frame), frame.dropped),
        *(Paragraph(shorten(note, 900)) for note in notes if note not in lasso.warnings),
        *warning_blocks(lasso.warnings),
    )
    rules = Tabulation(
        Table.from_frame(choices.rename(columns=_TUNING)),
        f"From {lasso.n_folds:,} folds. Rule min takes the lowest error, and 1se the largest "
        "lambda within a standard error of that. The marked row is the chosen model.",
        {list(choices.index).index(lasso.rule_name): "chosen"},
    )
    scale = lasso.kind.family.scale_name(shorten(frame.terms.response))
    estimates = Tabulation(
        Table.from_frame(lasso.estimates),
        f"Changes in {scale}; every other coefficient is zero. Penalised estimates are biased "
        "towards zero on purpose, and have no standard errors or p-values. Among correlated "
        f"{lasso.unit}s, one may stand in for the others.",
    )
    steps = lasso.table.rename(columns=_TUNING)
    charts = (*lasso_charts.error_charts(lasso), *lasso_charts.path_charts(lasso))
    every = Fold(
        "Every lambda", tuple(folded_table(Tabulation(Table.from_frame(steps)), 100)), True
    )
    blocks = (
        *part("The path", rules, *gallery(*charts), every),
        *part("The chosen model", *folded_table(estimates, 20, "coefficient")),
    )
    heading = f"{lasso.title}: {shorten(frame.terms.response, 60)}"
    return Section(heading, answer, blocks, seed=lasso.seed)
