"""The steps of a solve, for one problem and for many."""
