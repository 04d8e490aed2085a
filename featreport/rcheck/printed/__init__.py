"""Checks of fits against what R printed for the user's own script."""
