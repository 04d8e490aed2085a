"""Tables whose cells are text: finding the header, and each column's type."""
