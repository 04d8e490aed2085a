"""Checks of a diagnosis, an average and a search by p-value. Each has its script for R."""
