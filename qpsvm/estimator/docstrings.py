"""The parts of the five estimators' docstrings that they share, so that `help` shows them all."""

from textwrap import indent
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_SECTIONS = {
    "shared_parameters": """
kernel : "linear", "poly", "rbf", "sigmoid", "precomputed" or callable, default "rbf"
    With an indefinite kernel, the fit is a verified KKT point but no proved optimum, and warns.
degree : int, default 3
gamma : float, "scale" or "auto", default "scale"
coef0 : float, default 0.0
    The kernel's parameters, as in scikit-learn.
tol : float, default 1e-3
    The largest KKT violation of a pair of rows.
gap_tol : float, default 1e-8
    The relative duality gap to certify. Both tolerances must hold.
max_iter : int, default -1
    The most iterations of the backend on one problem, or -1 for no limit.
time_limit : float, optional
    The most seconds for the whole fit.
warm_start : bool, default False
    Whether to start from the coefficients of the previous fit.
backend : str or Backend, default "auto"
verbose : bool, default False
    Whether to print the progress, and what was certified.
shrinking, cache_size
    They steer only LIBSVM, and have no effect here. `qpsvm.configure` sets the memory.
""",
    "classifier_parameters": """
class_weight : dict or "balanced", optional
    A factor on the sample weights of each class. "balanced" makes the classes' totals equal.
probability : bool, default False
    Whether to fit Platt's sigmoid on five folds, which `predict_proba` needs.
random_state : int or RandomState, optional
    It draws those folds.
decision_function_shape : "ovr" or "ovo", default "ovr"
    Whether `decision_function` gives a value for each class, or for each pair.
break_ties : bool, default False
    Whether a tied vote goes to the most confident class, in place of the first.
""",
    "shared_attributes": """
support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, shape_fit_, n_iter_
    As in scikit-learn, with the same signs and order.
fit_status_ : int
    0 if both tolerances hold, and otherwise 1.
certificates_ : list of Certificate
    One for each problem solved: with three or more classes, one for each pair.
statuses_ : list of Status
    How each of those solves ended.
gamma_ : float or None
    The number that gamma came to, if the kernel has one.
rule_ : DecisionRule
    All that prediction needs.
""",
    "classifier_attributes": """
classes_, class_weight_, probA_, probB_
    As in scikit-learn.
""",
}


def public_estimator(cls: Class) -> Class:
    """Complete the class's docstring, and make pickles name it `qpsvm.<name>`.

    That name is public, so a stored estimator does not depend on the package's layout.
    """
    cls.__module__ = "qpsvm"
    if cls.__doc__:
        # From Python 3.13 on, the compiler strips a docstring's indentation.
        margin = "    " if "\n    Parameters" in cls.__doc__ else ""
        sections = {name: indent(text, margin).strip() for name, text in _SECTIONS.items()}
        cls.__doc__ = cls.__doc__.format(**sections)
    return cls
