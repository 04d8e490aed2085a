"""Bundled data sets and users' files."""
