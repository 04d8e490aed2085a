"""What a report says of a table that the user made, and of crude estimates."""

from featreport.models.univariable import Univariable
from featreport.reporting.content import Section
from featreport.reporting.folding import shorten, warning_blocks
from featreport.reporting.tables.table import ModelTable, table


def table_section(made: ModelTable) -> Section:
    heading = made.title or f"Models of {shorten(made._response, 60)}"
    script = None if made.layout else made._script
    return Section(heading, (), (made.block,), made._fits, script=script)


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
