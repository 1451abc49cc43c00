"""The general convex quadratic programme: its checks, certificate and polish."""
