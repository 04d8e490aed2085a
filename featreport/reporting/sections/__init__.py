"""What a report says of each result."""
