"""What a report says of a table that the user made, and of crude estimates."""

from featreport.models.univariable import Univariable
from featreport.reporting.content import Section
from featreport.reporting.folding import shorten, warning_blocks
from featreport.reporting.tables.table import ModelTable, table


def table_section(made: ModelTable) -> Section:
    columns = made.layout.columns
    fits = {
        column.name or "fit": column.fit
        for column in columns
        if column.figures and not column.is_crude
    }
    heading = f"Models of {shorten(columns[0].fit.frame.terms.response, 60)}"
    return Section(made.title or heading, (), (made.block,), fits)


def univariable_section(crude: Univariable) -> Section:
    fit = crude.adjusted
    made = table([crude, fit], exponentiate=bool(fit.family.ratio_key))
    heading = f"Crude and adjusted estimates: {shorten(fit.frame.terms.response, 60)}"
    return Section(
        heading,
        tuple(warning_blocks(crude.warnings)),
        (made.block,),
        {"adjusted": fit, **crude.fits},
    )
