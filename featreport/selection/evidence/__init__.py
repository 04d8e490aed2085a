"""What the data show once the search is allowed for."""
