"""Users' files as DataFrames."""
