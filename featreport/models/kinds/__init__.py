"""The kinds of model. Nothing outside this folder asks which kind it has."""
