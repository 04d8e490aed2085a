"""Results as HTML, Markdown and LaTeX."""
