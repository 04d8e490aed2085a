"""Error on rows that took no part in the fit."""
