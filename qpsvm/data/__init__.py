"""Data: the built-in Spambase set, users' files, subsets and scalings."""

from qpsvm.data.dataset import Dataset
from qpsvm.data.frames import features_for_model
from qpsvm.data.matching import read_for_model
from qpsvm.data.options import FileOptions
from qpsvm.data.preparation import Prepared, prepare
from qpsvm.data.reading import load_dataset, read_data
from qpsvm.data.scaling import SCALINGS, Scaling
from qpsvm.data.schema import Schema
from qpsvm.data.spambase import load_spambase

__all__ = [
    "SCALINGS",
    "Dataset",
    "FileOptions",
    "Prepared",
    "Scaling",
    "Schema",
    "features_for_model",
    "load_dataset",
    "load_spambase",
    "prepare",
    "read_data",
    "read_for_model",
]
