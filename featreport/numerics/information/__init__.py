"""Mutual information, and the ranking that rests on it."""
