"""What a report's section says of a result."""

from featreport.reporting.content import Tabulation, walk
from featreport.reporting.presentation import section_of


def verdict(result):
    return section_of(result).verdict.text


def tables(result):
    return [block for block in walk(section_of(result).blocks) if isinstance(block, Tabulation)]


def column(result, header):
    table = next(each.table for each in tables(result) if header in each.table.headers)
    return {row[0]: row[table.headers.index(header)] for row in table.rows}
