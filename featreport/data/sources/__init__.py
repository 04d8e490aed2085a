"""Data that stays where it is, and is read a block of rows at a time."""
