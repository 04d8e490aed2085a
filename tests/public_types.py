"""What a user's type checker infers. mypy checks this file, and nothing runs it."""

from typing import assert_type

import numpy as np
import pandas as pd

import featreport as fr

cars = fr.load_dataset("mtcars")
fit = fr.lm("mpg ~ wt", cars, weights=cars["hp"], subset="cyl > 4", offset=np.zeros(32))
assert_type(fit, fr.Fit)
assert_type(fit.predict({"wt": [2.5], "g": ["a", None]}, type="response"), pd.Series)
assert_type(fit.predict(cars, interval="confidence"), pd.DataFrame)
assert_type(fit.predict(se_fit=True), pd.DataFrame)
assert_type(fit.predict(type="terms"), pd.DataFrame)
assert_type(fit.resid("pearson"), pd.Series)
assert_type(fit.resid("partial"), pd.DataFrame)
assert_type(fr.AIC(fit, k=3), float)
assert_type(fr.BIC(fit, fit), pd.DataFrame)
assert_type(fr.report([fit, fr.step(fit)], {"Tests": fr.anova(fit)}), fr.Report)
fr.lm("mpg ~ wt", 3)  # type: ignore[arg-type]
