"""Short names for contents."""

import hashlib
import json
from typing import Any

import numpy as np
import scipy.sparse as sp


def digest(*parts: Any) -> str:
    """Equal for equal arrays, bytes and JSON-like values, on any machine."""
    hasher = hashlib.sha256()
    for part in parts:
        if sp.issparse(part):
            part = digest(part.shape, part.indptr, part.indices, part.data)
        elif isinstance(part, np.ndarray):
            part = digest(part.shape, part.dtype.str, part.tobytes())
        if not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True).encode()
        hasher.update(hashlib.sha256(part).digest())
    return hasher.hexdigest()[:24]
