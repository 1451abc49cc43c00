"""`auto`: the default backend."""

from qpsvm.backends.smo import Smo


class Auto(Smo):
    name = "auto"


BACKENDS = [Auto()]
