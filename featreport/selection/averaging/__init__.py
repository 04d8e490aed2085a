"""Model averaging, as in MuMIn."""
