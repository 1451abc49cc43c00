"""What every proof has in common. Pickles of release 0.1 name these classes by this path."""

from qpsvm.certificate.categories import Category
from qpsvm.certificate.conditions import Certificate, Condition

__all__ = ["Category", "Certificate", "Condition"]
