"""Exact search for the best least-squares subsets."""
