"""`python -m featreport`."""

from featreport.cli import main

main(prog_name="featreport")
