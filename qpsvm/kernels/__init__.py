"""The kernels, and the kernel matrix K as an operator, with its cache."""

from qpsvm.kernels.kinds import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid, kernel_named

__all__ = ["RBF", "Kernel", "Linear", "Polynomial", "Precomputed", "Sigmoid", "kernel_named"]
