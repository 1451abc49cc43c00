import math

import numpy as np
import pytest

from qpsvm.base.errors import DamagedFileError, InputError
from qpsvm.base.storage import ArchiveFormat

NOTES = ArchiveFormat("a file of notes", "notes", version=1)


def contents(path):
    with NOTES.read(path) as (header, arrays):
        return header["limit"], arrays["values"].tolist()


def test_no_damaged_bit_changes_what_is_read(tmp_path):
    path = tmp_path / "notes"
    NOTES.write(path, {"limit": math.inf}, {"values": np.arange(1000), "absent": None})
    content, expected = path.read_bytes(), (math.inf, list(range(1000)))
    assert contents(path) == expected
    refused = 0
    for place in [*range(250), *range(len(content) - 450, len(content))]:
        damaged = bytearray(content)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        try:
            assert contents(path) == expected
        except DamagedFileError:
            refused += 1
    assert refused > 350


def test_a_missing_field_is_damage_but_a_later_version_is_not(tmp_path):
    NOTES.write(tmp_path / "notes", {}, {})
    with pytest.raises(DamagedFileError, match="limit"):
        contents(tmp_path / "notes")
    ArchiveFormat(NOTES.kind, "notes", version=2).write(tmp_path / "notes", {}, {})
    with pytest.raises(InputError, match="Upgrade") as caught:
        contents(tmp_path / "notes")
    assert not isinstance(caught.value, DamagedFileError)
