"""Ranking by minimum redundancy and maximum relevance."""
