import re

from hypothesis import given, settings
from hypothesis import strategies as st

from qpsvm.base.tables import Table, Text
from qpsvm.base.text import csv_cell, from_csv_cell, latex_text

TABLE = Table(
    "Times", ["name", "empty", "ms"], [["<b>[red]a|b", "", Text("1.5", "bad")], ["c_&", "", "20"]]
)


def test_text_is_aligned_and_has_colour_only_on_request():
    assert str(TABLE).splitlines() == [
        "Times",
        "name          ms",
        "────────────────",
        "<b>[red]a|b  1.5",
        "c_&           20",
    ]
    assert "\x1b[31m1.5" in TABLE.to_text(colour=True)


def test_text_keeps_to_the_encoding_of_the_terminal():
    assert Table("α", ["×"], [["é"]]).to_text(encoding="ascii").isascii()


def test_cells_stay_text_in_each_medium():
    assert '<td>&lt;b&gt;[red]a|b</td><td class="n bad">1.5</td>' in TABLE.to_html()
    assert r"| &lt;b&gt;\[red\]a\|b | 1.5 |" in TABLE.to_markdown()
    assert r"c\_\& & 20 \\" in TABLE.to_latex()


@settings(derandomize=True, database=None)
@given(st.text("\\{}$&#^_~%[*<a \n"))
def test_latex_has_no_active_character_of_the_users(text):
    rest = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[*]\}", "", latex_text(text))
    assert set(rest) <= {"a", " "}


@settings(derandomize=True, database=None)
@given(st.text("=+-@1a "))
def test_a_csv_cell_comes_back(text):
    assert from_csv_cell(csv_cell(text)) == text
