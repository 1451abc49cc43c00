"""From a CSV file to a model that is served without qpsvm.

Each `qpsvm` call below is a command that you could type in a shell. The data is the Wine set
(Forina and others; UCI Machine Learning Repository), which comes with scikit-learn.
"""

import shlex
import subprocess
import sys

import onnxruntime
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split


def qpsvm(command):
    print(f"\n$ qpsvm {command}", flush=True)
    subprocess.run([sys.executable, "-m", "qpsvm", *shlex.split(command)], check=True)


# 1. The files are as people keep them: with an identifier, text labels and a few empty cells.
wine = load_wine(as_frame=True)
table = wine.data.assign(grower=wine.target.map({0: "north", 1: "hill", 2: "river"}))
table.loc[::25, "magnesium"] = float("nan")
train, test = train_test_split(table, stratify=table.grower, random_state=0)
train.to_csv("wine-train.csv", index_label="id")
test.to_csv("wine-test.csv", index_label="id")

# 2. Choose C and gamma by cross-validation. This saves the best model, and wine.grid.png.
qpsvm("tune wine-train.csv --missing mean --scale standard --out wine.qpsvm")

# 3. Check that the saved model is the optimum, and score it on rows that it has not seen.
qpsvm("verify wine-train.csv --model wine.qpsvm")
qpsvm("predict wine.qpsvm wine-test.csv --out wine-predictions.csv")

# 4. Export it. The graph fills the empty cells and scales the rows itself.
qpsvm("export wine.qpsvm --out wine.onnx")
session = onnxruntime.InferenceSession("wine.onnx")
(served,) = session.run(["prediction"], {"X": test.drop(columns="grower").to_numpy()})
print(f"\nonnxruntime gets {(served == test.grower).sum()} of {len(test)} rows right.")
