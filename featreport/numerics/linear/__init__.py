"""Least squares, through one triangular factor."""
