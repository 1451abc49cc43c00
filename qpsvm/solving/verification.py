"""`verify`: the certificate of anyone's answer."""

from qpsvm.svm.verification import verify

__all__ = ["verify"]
