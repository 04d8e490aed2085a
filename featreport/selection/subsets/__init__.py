"""Exact best subsets."""
