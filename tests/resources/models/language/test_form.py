import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchwork_resources.models.language import Field, Form
from branchwork_resources.models.language.pattern import chars, one_of, repeat, sequence

FORM = Form((Field("Ship (name)", repeat(chars("A-Za-z "), 1)), Field("Tide", one_of("high.", "low?"))))
VALUES = {"Ship (name)": "Grey Gull", "Tide": "low?"}


@pytest.mark.parametrize(
    "text",
    [
        "Ship (name): Grey Gull\nTide: low?\n",
        "Ship: Grey Gull\nTide: low?",
        "Here you are:\n\n- **tide:** low?\r\n## SHIP (NAME):\n\nGrey Gull\nHope that helps!",
    ],
)
def test_values_are_read_from_a_reply_that_strayed(text):
    assert FORM.read(text) == VALUES


def test_no_paragraph_of_a_value_is_lost():
    assert FORM.fitted("Ship (name): Grey\n\nGull\n---\nTide: low?\nHope that helps!") == FORM.write(VALUES)
    ambiguous = "Tide: low?\nShip (name): Grey\n\nGull"
    assert FORM.fitted(ambiguous) is None
    assert FORM.faults(ambiguous) == ['Put all of "Ship (name):" on one line, and write nothing after it.']


def test_only_the_exact_form_is_admitted():
    assert FORM.admits(FORM.write(VALUES))
    assert not FORM.admits(FORM.write(VALUES | {"Tide": "highs"}))
    assert not FORM.admits(FORM.write(VALUES) + "More.")
    assert not FORM.admits("Tide: low?\nShip (name): Grey Gull\n")


SPEECH = Field("Says", sequence('"', repeat(chars(r'^\n"'), 1, 40), '" ', repeat(chars(r"^\n."), 1, 40), "."))


@given(st.from_regex(SPEECH.pattern.in_json, fullmatch=True, alphabet='ab "“”\\\t.é語'))
def test_a_schemas_pattern_admits_only_raw_json_that_stands_for_a_value(raw):
    assert SPEECH.admits(SPEECH.fitted(json.loads(f'"{raw}"')))


@pytest.mark.parametrize(
    ("value", "fitted"),
    [("Rain", "Rain."), ("“Rain.”", "Rain."), ("Rain. And wind.", "Rain."), ("Rain at 5.30", None), ("Dr. Rain", None)],
)
def test_a_value_is_fitted_only_where_its_sense_is_kept(value, fitted):
    assert Field("Sky", sequence(repeat(chars(r'^\n."“”'), 1), ".")).fitted(value) == fitted


OPENED = sequence(one_of("a", "ab", "b.", ""), repeat(chars("b "), 1, 2), "c")


@given(st.text("abc. \n", max_size=6) | st.from_regex(OPENED.regex, fullmatch=True))
def test_openings_that_are_compared_as_text_admit_what_the_regular_expression_does(text):
    assert OPENED.matches(text) == bool(re.fullmatch(OPENED.regex, text))
