"""Where a row lies at an SVM's answer."""

from enum import StrEnum


class Category(StrEnum):
    """A row's place: the first five for a classifier, then for regression and one-class models.

    Examples
    --------
    >>> import qpsvm
    >>> solution = qpsvm.solve(qpsvm.Problem([[-1], [1], [5]], [0, 1, 1]))
    >>> solution.certificate.categories[2] == qpsvm.Category.OUTSIDE
    True
    """

    OUTSIDE = "outside the margin"
    ON_MARGIN = "on the margin"
    INSIDE = "inside the margin"
    ON_PLANE = "on the separating plane"
    MISCLASSIFIED = "misclassified"
    IN_TUBE = "inside the tube"
    ON_TUBE = "on the tube"
    INLIER = "inside the boundary"
    ON_BOUNDARY = "on the boundary"
    OUTLIER = "outlier"
    UNWEIGHTED = "of weight zero"
