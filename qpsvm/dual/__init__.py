"""The signed kernel dual, with its presolve, solvers, verifier and polish. It has no labels."""
