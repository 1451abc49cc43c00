"""Where a row lies at an SVM's answer."""

from enum import StrEnum


class Category(StrEnum):
    OUTSIDE = "outside the margin"
    ON_MARGIN = "on the margin"
    INSIDE = "inside the margin"
    ON_PLANE = "on the separating plane"
    MISCLASSIFIED = "misclassified"
    UNWEIGHTED = "of weight zero"
