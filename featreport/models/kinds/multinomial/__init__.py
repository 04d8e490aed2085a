"""The multinomial logistic model, for a response of several classes."""
