"""One parser for each format of QP file."""
