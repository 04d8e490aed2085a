"""The command line: arguments in, calls to the public interface, results out."""

from featreport.cli import advice, check, commands, table
from featreport.cli.group import main

__all__ = ["advice", "check", "commands", "main", "table"]
