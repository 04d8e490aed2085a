"""The seam for methods of selection: on training rows, each gives paths of predictors."""
