"""Checks of results against R."""
