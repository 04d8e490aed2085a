"""What follows from a fit: covariances, tests, intervals and influence."""
