"""From terms and data to the model frame and the design matrix."""
