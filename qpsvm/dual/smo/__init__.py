"""Sequential minimal optimisation on two levels. Begin reading at `stages` and `outer`."""
