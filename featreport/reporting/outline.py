"""From results to the outline of a whole report: its sections, then its closing matter."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

from featreport import __version__
from featreport.core.glossary import STATISTICS
from featreport.core.results import Result
from featreport.models.fit import Fit
from featreport.models.printing.r_code import r_script
from featreport.reporting.content import (
    Block,
    Code,
    Definitions,
    Fold,
    Gallery,
    Paragraph,
    Part,
    Section,
    Tabulation,
    part,
    walk,
)
from featreport.reporting.folding import left_out, page_bytes, shorten, shorten_sum
from featreport.reporting.presentation import section_of
from featreport.reporting.sections.comparison import fits_section
from featreport.reporting.sections.model_table import is_formula
lazy from featreport.reporting.charts.svg import picture

MOST_FITS_IN_FULL = 4
_LONGEST_OPEN_CODE, _MOST_CODE = 2_500, 400_000
_LIBRARIES = ("numpy", "scipy", "pandas", "statsmodels", "patsy")

type Entry = tuple[str | None, Result]  # a result, and the heading that the user gave it


@dataclass(frozen=True)
class Outline:
    title: str
    sections: tuple[Section, ...]
    closing: tuple[Part, ...]

    def drawn(self) -> Outline:
        """With pictures in place of charts, and no fits, so that it holds only what it shows."""
        sections = (
            replace(each, answer=_drawn(each.answer), blocks=_drawn(each.blocks), fits={})
            for each in self.sections
        )
        return replace(self, sections=tuple(sections))


def _drawn(blocks: Iterable[Block]) -> tuple[Block, ...]:
    def each(block: Block) -> Block:
        if isinstance(block, Gallery):
            return Gallery(tuple(replace(chart, draw=picture(chart)) for chart in block.charts))
        if isinstance(block, Fold | Part):
            return replace(block, blocks=_drawn(block.blocks))
        return block

    return tuple(map(each, blocks))


def outline(entries: Sequence[Entry], title: str | None) -> Outline:
    fits = named((heading, result) for heading, result in entries if isinstance(result, Fit))
    in_full, sections = len(fits) <= MOST_FITS_IN_FULL, []
    together = [fits_section(fits, with_residuals=not in_full)] if len(fits) > 1 else []
    for heading, result in entries:
        if isinstance(result, Fit):
            sections += together
            together = []
            if not in_full:
                continue
        section = section_of(result)
        if len(entries) == 1:
            heading = heading or title  # a heading of ours would only repeat the title
        if isinstance(result, Fit) and len(fits) > 1:
            heading = heading or shorten_sum(result.formula, 80)
        sections.append(replace(section, heading=heading or section.heading))
    closing = (
        *part("What the statistics mean", *definitions(b for s in sections for b in s.blocks)),
        *part("To reproduce this", *_reproduction(sections)),
    )
    return Outline(title or _default_title(sections), tuple(sections), closing)


def _default_title(sections: Sequence[Section]) -> str:
    if len(sections) == 1:
        return sections[0].heading
    responses = {fit.frame.terms.response for each in sections for fit in each.fits.values()}
    responses.update(*(each.script.responses for each in sections if each.script))
    return f"Models of {shorten(responses.pop(), 60)}" if len(responses) == 1 else "Model report"


def named(fits: Iterable[tuple[str | None, Fit]]) -> dict[str, Fit]:
    """Each fit under its heading or else its formula, numbered where that is taken."""
    by_name: dict[str, Fit] = {}
    for heading, fit in fits:
        name = base = heading or fit.formula
        copy = 1
        while name in by_name:
            copy += 1
            name = f"{base} ({copy})"
        by_name[name] = fit
    return by_name


def definitions(blocks: Iterable[Block]) -> list[Definitions]:
    """The meaning of each statistic in the blocks' tables, in order of appearance."""
    keys = (key for block in walk(blocks) for key in _statistics(block))
    known = [STATISTICS[key] for key in dict.fromkeys(keys) if key in STATISTICS]
    entries = tuple((each.label, each.meaning) for each in known if each.meaning)
    return [Definitions(entries)] if entries else []


def _statistics(block: Block) -> Sequence[str]:
    if isinstance(block, Gallery):
        return [key for chart in block.charts for key in chart.statistics]
    return (*block.table.keys, *block.statistics) if isinstance(block, Tabulation) else ()


def versions() -> dict[str, str]:
    ours = {"featreport": __version__, "Python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}


def _reproduction(sections: Sequence[Section]) -> list[Block]:
    made = ", ".join(f"{name} {number}" for name, number in versions().items())
    seeds = dict.fromkeys(str(section.seed) for section in sections if section.seed is not None)
    blocks: list[Block] = [
        Paragraph(f"Made with {made}." + (f" Random seed: {', '.join(seeds)}." if seeds else ""))
    ]
    seen: set[int] = set()
    scripts = []
    for section in sections:
        if section.script:
            scripts.append((section.heading, Code(section.script.code, "r")))
        elif not seen.issuperset(map(id, section.fits.values())):
            seen.update(map(id, section.fits.values()))
            scripts.append((section.heading, Code(r_code(section.fits), "r")))
    if scripts:
        blocks.append(Paragraph("This R code refits the models."))
    for heading, code in scripts:
        if page_bytes(code.text) > _MOST_CODE / len(scripts):  # cut short, it would not run
            blocks.append(left_out(f"the R code of “{shorten(heading)}”"))
        elif len(code.text) > _LONGEST_OPEN_CODE:
            blocks.append(Fold(shorten(heading), (code,)))
        else:
            blocks += [Paragraph(heading, "aside"), code] if len(scripts) > 1 else [code]
    return blocks


def r_code(fits: Mapping[str, Fit]) -> str:
    """In R, a model that is named by its formula goes by its number."""
    names = (
        f"model{number}" if is_formula(name, fit) else shorten(name)
        for number, (name, fit) in enumerate(fits.items(), 1)
    )
    return r_script(named(zip(names, fits.values(), strict=True)))
