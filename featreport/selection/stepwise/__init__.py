"""Stepwise search, as R's `step`."""
