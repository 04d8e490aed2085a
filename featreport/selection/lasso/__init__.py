"""The lasso, the elastic net and ridge."""
