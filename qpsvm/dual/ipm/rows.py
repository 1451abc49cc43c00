"""The interior-point method's arithmetic on each variable.

A variable has the multiplier alpha = |beta|, its room u = bound - alpha, the surplus s, the slack
xi, and the lead m by which its row is beyond its margin. The central path asks for

    m + xi - s = 0,    alpha s = mu weight,    u xi = mu weight.

Eliminating ds and dxi from Newton's equations leaves d alpha = D (h - dm), with
D = 1 / (s / alpha + xi / u). A hard margin has no u or xi; they stay at 1 and 0, and
`soft` is 0.0 for it and 1.0 otherwise. Each loop touches few arrays, so that it is vectorised.
"""

import math

from qpsvm.machine.jit import compiled, compiled_with
from qpsvm.machine.signatures import DoubleMatrix, DoubleMatrixOut, Doubles, DoublesOut

# The lines of a state. Those before KEPT carry over from one step to the next.
ALPHA, ROOM, SURPLUS, SLACK, LEAD, WEIGHT, KEPT = range(7)
D_ALPHA, D_SURPLUS, D_SLACK, D, H, PULL, RATIO, OVER_ALPHA, OVER_ROOM, LINES = range(
    KEPT, KEPT + 10
)


@compiled_with(reordering=True)
def centre(state: DoubleMatrixOut, bounds: Doubles, mu: float) -> None:
    """Fill in the point of a soft margin's path that has the leads and weights in `state`."""
    alpha, u, s, xi, m, weight = (
        state[ALPHA],
        state[ROOM],
        state[SURPLUS],
        state[SLACK],
        state[LEAD],
        state[WEIGHT],
    )
    for i in range(len(bounds)):
        own_mu = mu * weight[i] / bounds[i]
        lesser = 2 * own_mu / (abs(m[i]) + 2 * own_mu + math.sqrt(m[i] ** 2 + 4 * own_mu**2))
        share, rest = (lesser, 1 - lesser) if m[i] > 0 else (1 - lesser, lesser)
        alpha[i], u[i], s[i], xi[i] = (
            share * bounds[i],
            rest * bounds[i],
            own_mu / share,
            own_mu / rest,
        )


@compiled_with(reordering=True)
def advance(state: DoubleMatrixOut, dm: Doubles, length: float, soft: float) -> tuple[float, ...]:
    """Take the step, and set up the next predictor.

    Return the sums of the complementary products, of their true values at these leads, of the
    weighted hinge losses, of alpha and of its square.
    """
    alpha, u, s, xi, m = state[ALPHA], state[ROOM], state[SURPLUS], state[SLACK], state[LEAD]
    da, ds, dxi = state[D_ALPHA], state[D_SURPLUS], state[D_SLACK]
    for i in range(len(dm)):
        alpha[i] += length * da[i]
        u[i] -= soft * length * da[i]
    for value, change in (s, ds), (xi, dxi):
        for i in range(len(dm)):
            value[i] += length * change[i]
            change[i] = -value[i]
    h, d, pull = state[H], state[D], state[PULL]
    over_alpha, over_u = state[OVER_ALPHA], state[OVER_ROOM]
    for i in range(len(dm)):
        m[i] += length * dm[i]
        h[i] = -m[i]
    for i in range(len(dm)):
        over_both = 1 / (alpha[i] * u[i])
        over_alpha[i], over_u[i] = u[i] * over_both, alpha[i] * over_both
    for i in range(len(dm)):
        d[i] = 1 / (s[i] * over_alpha[i] + xi[i] * over_u[i])
    for i in range(len(dm)):
        pull[i] = alpha[i] + d[i] * h[i]
    products = true_products = loss = total = square = 0.0
    for i in range(len(dm)):
        short = (abs(h[i]) + h[i]) / 2
        products += alpha[i] * s[i] + u[i] * xi[i]
        true_products += alpha[i] * (short - h[i]) + (u[i] if soft else alpha[i]) * short
        loss += (alpha[i] + u[i]) * short
        total += alpha[i]
        square += alpha[i] ** 2
    return products, true_products, soft * loss, total, square


@compiled_with(reordering=True, internal=True)
def direct(state: DoubleMatrixOut, dm: Doubles, soft: float) -> float:
    """Complete the direction, and put 1 / (each row's longest step) in RATIO.

    Return the sum of the second-order terms of the complementary products.
    """
    s, xi, over_alpha, over_u = state[SURPLUS], state[SLACK], state[OVER_ALPHA], state[OVER_ROOM]
    da, ds, dxi = state[D_ALPHA], state[D_SURPLUS], state[D_SLACK]
    d, h, ratio, second_order = state[D], state[H], state[RATIO], 0.0
    for i in range(len(dm)):
        da[i] = d[i] * (h[i] - dm[i])
    for i in range(len(dm)):
        ds[i] -= s[i] * da[i] * over_alpha[i]
    for i in range(len(dm)):
        dxi[i] += xi[i] * da[i] * over_u[i]
    for i in range(len(dm)):
        safe_xi = xi[i] + (1 - soft)
        over_both = -1 / (s[i] * safe_xi)
        primal = max(ds[i] * safe_xi * over_both, dxi[i] * s[i] * over_both)
        ratio[i] = max(primal, max(-da[i] * over_alpha[i], soft * da[i] * over_u[i]))
        second_order += da[i] * (ds[i] - dxi[i])
    return second_order


@compiled_with(reordering=True, internal=True)
def correct(state: DoubleMatrixOut, mu: float, trust: float, soft: float) -> None:
    """Set up Mehrotra's corrector towards `mu`, with `trust` times the predictor's second order."""
    alpha, s, xi, weight = state[ALPHA], state[SURPLUS], state[SLACK], state[WEIGHT]
    da, ds, dxi = state[D_ALPHA], state[D_SURPLUS], state[D_SLACK]
    h, d, pull = state[H], state[D], state[PULL]
    over_alpha, over_u = state[OVER_ALPHA], state[OVER_ROOM]
    for i in range(len(h)):
        ds[i] = (mu * weight[i] - trust * da[i] * ds[i]) * over_alpha[i] - s[i]
    for i in range(len(h)):
        dxi[i] = soft * (mu * weight[i] + trust * da[i] * dxi[i]) * over_u[i] - xi[i]
    for i in range(len(h)):
        h[i] += (ds[i] + s[i]) - (dxi[i] + xi[i])
    for i in range(len(h)):
        pull[i] = alpha[i] + d[i] * h[i]


@compiled_with(reordering=True)
def find_shrinkable(
    state: DoubleMatrix,
    predicted_dm: Doubles,
    undecided: float,
    share: float,
    typical_alpha: float,
    soft: float,
    out: DoublesOut,
) -> None:
    """Write +1 for a variable that is all but at 0, -1 at its bound, and 0 for the others."""
    alpha, u, m = state[ALPHA], state[ROOM], state[LEAD]
    for i in range(len(out)):
        small = share * (min(alpha[i] + u[i], typical_alpha) if soft else typical_alpha)
        far = abs(predicted_dm[i]) + undecided
        at_zero, at_bound = (m[i] > far) & (alpha[i] < small), (-m[i] > far) & (u[i] < small)
        out[i] = at_zero - soft * at_bound


@compiled
def count_crossed(leads: DoublesOut, margins: Doubles, side: Doubles) -> int:
    """Turn A z into leads, and count those whose sign is against their variable's `side`."""
    count = 0
    for i in range(len(leads)):
        leads[i] -= margins[i]
        count += leads[i] * side[i] < 0
    return count
