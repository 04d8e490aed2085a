"""The predictor that `select` recommends, and the evidence for its terms."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.core.errors import listing, spoken
from featreport.core.tables import MISSING, Table, format_column
from featreport.models.fit import Fit
from featreport.reporting.content import Block, Paragraph, RowStyle, Tabulation
from featreport.reporting.folding import folded_table, shorten
from featreport.reporting.sections.selections import chosen_fit
from featreport.reporting.tables.numbers import format_ratio
from featreport.reporting.tables.rows import compares_conditions
from featreport.selection.study.result import Study

_LEVEL = 0.05
_BY_STRETCHES = (
    "Neighbouring rows have similar errors, so these tests count stretches of rows, and not rows. "
    "That makes them much weaker than those of lm or glm, which assume otherwise."
)
_OFTEN = 0.25  # a term that was not chosen is listed if so many resamples chose it


def _ratio_names(study: Study) -> list[str]:
    """The columns whose coefficients read as ratios."""
    fit = chosen_fit(study)
    if not isinstance(fit, Fit) or study.coef.ndim > 1 or not fit.family.ratio_key:
        return []
    return [
        name for name, has in zip(fit.design.columns, compares_conditions(fit), strict=True) if has
    ]


def predictor_blocks(study: Study) -> list[Block]:
    coef, family = study.coef, study.kind.family
    table = coef.to_frame("estimate") if isinstance(coef, pd.Series) else coef.T
    if table.empty:
        return []
    if names := _ratio_names(study):
        ratios = [
            format_ratio(b, abs(b)) if name in names else MISSING
            for name, b in table["estimate"].items()
        ]
        table[str(family.ratio_key)] = ratios
    note = f"Changes in {family.scale_name(shorten(study.frame.terms.response))}."
    if study.is_shrunken:
        which = "Estimates of terms that had to be chosen" if study.include else "The estimates"
        note += f" {which} are shrunken towards zero on purpose, which helps them to predict."
    cells = Table.from_frame(table.rename_axis("term"))
    cells = replace(cells, numeric=(False, *[True] * table.shape[1]))
    if coef.ndim > 1:
        cells = replace(cells, headers=("Term", *map(shorten, table.columns)), keys=())
    return folded_table(Tabulation(cells, note), 20, "coefficient")


def evidence_blocks(study: Study) -> list[Block]:
    evidence = study.evidence
    is_clear = evidence["p_value"] < _LEVEL
    listed = evidence[evidence["selected"] | is_clear | (evidence["share"] >= _OFTEN)]
    blocks: list[Block] = [Paragraph(_finding(study, evidence))]
    if study.judgement.signal.is_serial and evidence["p_value"].notna().any():
        blocks.append(Paragraph(_BY_STRETCHES, "aside"))
    if len(bands := study.bands):
        note = "A resample counts if it chose any column of the band."
        blocks += folded_table(Tabulation(Table.from_frame(bands), note), 12, "band")
    if listed.empty:
        return blocks
    table = listed[["share", "p_value"]].rename(columns={"p_value": "searched_p_value"})
    table["searched_interval"] = list(
        map(_interval, listed["conf_low"], listed["conf_high"], strict=True)
    )
    if bands.empty and listed["stand_ins"].any():
        table["stand_ins"] = [listing(map(shorten, alike), 3) for alike in listed["stand_ins"]]
    note = (
        "Marked terms are recommended. A term of several columns has no interval, and nor has one "
        "that the resamples seldom chose."
    )
    marks: dict[int, RowStyle] = dict.fromkeys(range(len(study.terms)), "chosen")
    return [*blocks, *folded_table(Tabulation(Table.from_frame(table), note, marks), 20, "term")]


def _finding(study: Study, evidence: pd.DataFrame) -> str:
    if evidence["p_value"].isna().all():
        return "No test of a single term would hold on these rows, so none is given."
    clear = [shorten(label, 60) for label in evidence.index[evidence["p_value"] < _LEVEL]]
    if not clear:
        return (
            "Allowing for the search, no single term stands out from the others at the 5% level. "
            + (
                "The model's gain is established, but other terms might serve too."
                if study.established
                else ""
            )
        ).strip()
    others = [label for label in study.selected if not evidence["p_value"][label] < _LEVEL]
    rest = (
        " The other recommended terms may help to predict, but are not shown to." if others else ""
    )
    if not study.established:
        rest += " That does not establish a model, which takes a stricter test and a clear gain."
    return (
        f"Allowing for the search, the evidence holds at the 5% level for {spoken(clear, 8)}.{rest}"
    )


def _interval(low: float, high: float) -> str:
    if not np.isfinite(high - low):
        return MISSING
    return " to ".join(format_column("estimate", pd.Series([low, high]), pd.Series([high - low])))
