"""A live R, in a child process."""
