"""Covariances that do not trust the model's account of the noise."""
