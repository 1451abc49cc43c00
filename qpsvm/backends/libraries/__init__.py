"""Adapters for the libraries that solve QPs. They know nothing of SVMs.

Each calls its library directly, since a wrapper would hide the solver's status, its iterations
and its last point, and would add its own time. None imports its library until it is used.
"""
