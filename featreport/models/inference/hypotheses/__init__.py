"""Wald tests, type II and III tables, and linear hypotheses."""
