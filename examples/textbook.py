"""The SVM as a textbook develops it: hard margin, soft margin, kernels, and SMO.

It writes textbook-margins.png and textbook-smo.png.
"""

import math
import warnings

import numpy as np
from matplotlib import pyplot

import qpsvm
from qpsvm.backends.textbook import PlattSMO

random = np.random.default_rng(3)
y = np.repeat([-1, 1], 20)
apart = random.normal(size=(40, 2)) + 2.2 * y[:, None]
overlapping = apart - 1.4 * y[:, None]
figure, panels = pyplot.subplots(2, 2, figsize=(13, 8.5), layout="constrained")

# 1. The hard margin is the widest strip between two classes. Only the support vectors, which lie
# on its edges, have a multiplier alpha above zero, and w is their weighted sum.
hard = qpsvm.solve(qpsvm.Problem(apart, y, C=math.inf))
print(f"1. The support vectors are the rows {hard.certificate.support}.")
print(f"   w is {hard.w}, and the sum of alpha y x is {(hard.alpha * y) @ apart}.")
qpsvm.plot(hard, panels[0, 0])

# 2. If the classes overlap, no such strip exists. The proof is a point that lies within the convex
# hulls of both.
with warnings.catch_warnings(action="ignore", category=qpsvm.NotOptimalWarning):
    impossible = qpsvm.solve(qpsvm.Problem(overlapping, y, C=math.inf))
print(f"2. {impossible.message}")
qpsvm.plot(impossible, panels[0, 1])

# 3. The soft margin lets rows into the strip at the price C, which in the dual is an upper bound
# on alpha. A higher price buys a narrower strip.
problem = qpsvm.Problem(overlapping, y, C=1)
print("3. The strip narrows as C grows:")
for solution in qpsvm.path(problem, Cs=[0.01, 0.1, 1]):
    width = 2 * solution.certificate.geometric_margin
    print(f"   at C = {solution.problem.C:g} it is {width:.2f} wide.")
soft = qpsvm.solve(problem)
qpsvm.plot(soft, panels[1, 0])

# 4. The dual sees the rows only through their inner products. Replacing those by a kernel bends
# the boundary. The certificate shows the KKT conditions, which hold as before.
curved = qpsvm.solve(qpsvm.Problem(overlapping, y, C=10, kernel=qpsvm.RBF(gamma=0.5)))
print(f"4. {curved}")
qpsvm.plot(curved, panels[1, 1])
figure.savefig("textbook-margins.png", dpi=110)

# 5. SMO solves the dual two multipliers at a time. After every step, the verifier brackets the
# optimum: the dual value from below, and the primal value from above.
smo = PlattSMO(problem, epsilon=1e-6)
lower, upper = [], []
print("5. The first steps of SMO:")
for step in smo.steps():
    certificate = qpsvm.verify(problem, smo.alpha)
    lower.append(certificate.dual)
    upper.append(certificate.primal)
    if len(lower) <= 3:
        print(f"   rows {step.i} and {step.j} get alpha {step.alpha_i:.3f} and {step.alpha_j:.3f}.")
print(f"   After {len(lower)} steps the optimum lies in [{lower[-1]:.6f}, {upper[-1]:.6f}].")

figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
steps = np.arange(1, len(lower) + 1)
axes.plot(steps, upper, label="primal value")
axes.plot(steps, lower, label="dual value")
axes.axhline(soft.objective, color="grey", linestyle=":", label="optimum")
axes.set(xlabel="step of SMO", ylabel="objective", xscale="log", title="SMO closes the duality gap")
axes.legend()
figure.savefig("textbook-smo.png", dpi=110)
