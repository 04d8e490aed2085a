"""Ranking by importance in a PLS regression."""
