"""A report as HTML, Markdown, LaTeX or JSON."""
