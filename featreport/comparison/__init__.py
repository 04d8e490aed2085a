"""Criteria, cross-validation and the comparison of models."""
