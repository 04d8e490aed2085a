"""Checks of what a model assumes, each judged by size as well as by p-value."""
