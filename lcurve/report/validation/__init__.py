"""A validation in words, tables and figures, for the terminal and for its page."""
