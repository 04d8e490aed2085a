"""Marginal means, their pairs, and average slopes, all by one delta method."""
