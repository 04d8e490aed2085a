"""The one table of models' coefficients, for papers and for reports."""
