"""Solves with an upper triangular factor U, and its update when a variable leaves."""

import math

from qpsvm.machine.jit import compiled_with
from qpsvm.machine.signatures import DoubleMatrix, DoubleMatrixOut, Doubles, DoublesOut

_vectorised = compiled_with(reordering=True, internal=True)


@_vectorised
def subtract(target: DoublesOut, scale: float, line: Doubles) -> None:
    for k in range(len(target)):
        target[k] -= scale * line[k]


@_vectorised
def dot(left: Doubles, right: Doubles) -> float:
    result = 0.0
    for k in range(len(left)):
        result += left[k] * right[k]
    return result


@_vectorised
def solve_transposed(U: DoubleMatrix, x: DoublesOut) -> None:
    """Replace x by the solution of U^T y = x."""
    for k in range(len(x)):
        x[k] = value = x[k] / U[k, k]
        rest, line = x[k + 1 :], U[k, k + 1 :]
        for j in range(len(rest)):
            rest[j] -= value * line[j]


@_vectorised
def solve_upper(U: DoubleMatrix, right: Doubles, x: DoublesOut) -> None:
    """Write the solution of U x = right."""
    for k in range(len(x) - 1, -1, -1):
        known, line, total = x[k + 1 :], U[k, k + 1 :], 0.0
        for j in range(len(known)):
            total += known[j] * line[j]
        x[k] = (right[k] - total) / U[k, k]


@_vectorised
def rotate_out(U: DoubleMatrixOut, count: int, slot: int, solved: DoubleMatrixOut) -> None:
    """Turn one line and column of U into those of the identity, by Givens rotations.

    Each line of `solved` has been divided by U^T, and stays so.
    """
    for k in range(slot + 1, count):
        if U[slot, k]:
            radius = math.sqrt(U[k, k] ** 2 + U[slot, k] ** 2)
            cos, sin = U[k, k] / radius, U[slot, k] / radius
            kept, lost = U[k, k:count], U[slot, k:count]
            for j in range(len(kept)):
                kept[j], lost[j] = cos * kept[j] + sin * lost[j], cos * lost[j] - sin * kept[j]
            for line in range(len(solved)):
                x = solved[line]
                x[k], x[slot] = cos * x[k] + sin * x[slot], cos * x[slot] - sin * x[k]
    for k in range(count):
        U[min(k, slot), max(k, slot)] = k == slot
    for line in range(len(solved)):
        solved[line, slot] = 0
