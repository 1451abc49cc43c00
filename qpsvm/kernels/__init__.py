"""The kernels, and the one tiled K(A, B) @ v that everything else uses."""

from qpsvm.kernels.kinds import RBF, Kernel, Linear, Polynomial, Precomputed, kernel_named

__all__ = ["RBF", "Kernel", "Linear", "Polynomial", "Precomputed", "kernel_named"]
