"""From the problem options to data, a kernel and a problem."""

from dataclasses import asdict

from qpsvm.base.errors import InputError
from qpsvm.cli.options import ProblemOptions
from qpsvm.cli.printing import say
from qpsvm.data import Dataset, load_dataset, prepare
from qpsvm.kernels.kinds import Kernel, kernel_named
from qpsvm.svm.classification import Problem


def dataset_from(data: str, options: ProblemOptions) -> Dataset:
    return load_dataset(data, label=options.label, positive=options.positive, drop=options.drop)


def problem_from(dataset: Dataset, options: ProblemOptions, kernel: Kernel) -> Problem:
    prepared = prepare(dataset, options.n, options.seed, options.scale)
    return Problem(prepared.X, prepared.y, options.C, kernel)


def kernel_from(options: ProblemOptions) -> Kernel:
    kernel = kernel_named(
        options.kernel, gamma=options.gamma, degree=options.degree, coef0=options.coef0
    )
    for name in ("gamma", "degree", "coef0"):
        if name in options.given and name not in asdict(kernel):
            unused = f"--{name} has no effect on the {kernel.name} kernel"
            if "kernel" not in options.given:
                raise InputError(f"{unused}. Choose another with --kernel, or leave --{name} out.")
            say(f"Note: {unused}.", err=True)
    return kernel
