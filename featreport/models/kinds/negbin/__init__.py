"""The negative binomial model, for counts that vary more than a Poisson model allows."""
