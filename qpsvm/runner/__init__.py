"""Experiments: a file's grid is solved in killable workers, stored, and judged from the store."""
