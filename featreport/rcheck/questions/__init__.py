"""What is asked of R for each kind of result, each beside the R code that answers it."""
