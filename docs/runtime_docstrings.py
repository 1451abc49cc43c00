"""A Griffe extension for docstrings that are completed when their class is defined.

The reference is made from the source text, where the estimators' docstrings still have
placeholders such as {shared_attributes}.
"""

import inspect
import re

import griffe


class RuntimeDocstrings(griffe.Extension):
    def on_class(self, *, cls, **_):
        if cls.docstring and re.search(r"^\{\w+\}$", cls.docstring.value, re.MULTILINE):
            cls.docstring.value = inspect.getdoc(griffe.dynamic_import(cls.path))
