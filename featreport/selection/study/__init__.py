"""`select`: every method on the same folds, and one recommendation."""
