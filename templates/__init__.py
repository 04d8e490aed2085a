"""The Jinja2 templates and style sheet of reports."""
