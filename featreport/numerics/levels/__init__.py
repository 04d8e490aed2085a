"""Least squares for factors with many levels, which stay as codes and are eliminated exactly."""
