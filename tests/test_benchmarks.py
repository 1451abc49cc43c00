"""The benchmark command still runs. Its times are not judged."""

import re

import pytest
from click.testing import CliRunner

from benchmarks import harness
from benchmarks.__main__ import SECTIONS, main


# The others spend their time in starting processes.
@pytest.mark.parametrize("name", sorted(SECTIONS.keys() - {"commands", "startup", "growth"}))
def test_a_section_prints_a_table_of_pairs_of_times(name, monkeypatch):
    monkeypatch.setattr(harness, "_REPEAT_SECONDS", 0)
    result = CliRunner().invoke(main, [name, "--rows", "40"], catch_exceptions=False)
    header, _, *lines = (line for line in result.output.splitlines() if line.startswith("|"))
    assert lines
    for line in lines:
        assert line.count("|") == header.count("|")
        assert re.search(r"\| [\d.,]+ / [\d.,]+ \|", line)
