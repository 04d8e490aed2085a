"""The closed set of functions that a formula can call."""

from featreport.formula.functions import arithmetic, bases, factors, vectors

FUNCTIONS = arithmetic.FUNCTIONS | bases.FUNCTIONS | factors.FUNCTIONS | vectors.FUNCTIONS
