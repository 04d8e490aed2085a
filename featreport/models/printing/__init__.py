"""R's print-outs, and R code."""
