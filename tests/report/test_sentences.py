import pandas as pd

from qpsvm.report.sentences import _race


def test_backends_that_solve_equally_many_problems_are_all_named():
    solved = {"a": [True, True, False], "b": [False, True, True], "c": [True, False, False]}
    runs = pd.DataFrame(
        {"backend": name, "problem": k, "solved": ok, "ran": True, "seconds": 1.0, "tol": 1e-6}
        for name, outcomes in solved.items()
        for k, ok in enumerate(outcomes)
    )
    assert "a and b solve the most problems, 2 of 3." in _race(runs, 1e-6)
