"""R's formula language, from text to design matrix."""
