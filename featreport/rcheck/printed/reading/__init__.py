"""From the text that R printed to its figures. Nothing here fits a model or runs any text."""
