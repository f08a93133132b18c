import csv
import io

import pytest

from priormerge.questions.tables import csv_text


def read_back(rows):
    return list(csv.reader(io.StringIO(csv_text(rows), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@a", "\tx", " =1"])
def test_text_that_would_be_a_formula_is_marked_as_text(text):
    assert read_back([{text: text}]) == [["'" + text]] * 2


def test_numbers_stay_numbers_and_text_stays_in_its_cell():
    row = {"a": -0.1, "b": float("nan"), "c": None, "d": 'x,"y"\r=1'}
    assert read_back([row])[1:] == [["-0.1", "", "", 'x,"y"\n=1']]
