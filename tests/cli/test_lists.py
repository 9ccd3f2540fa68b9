import io
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mira.cli import lists as module
from mira.core.system.files import escape_formula, write_csv
from mira.evaluation.recommender import COLUMNS, Lists

TEXTS = st.lists(st.text('=-1a,"\r\n é', max_size=4), min_size=3, max_size=3)
INDEX = st.integers(0, 2)
SCORES = st.sampled_from([0.0, -0.0, 1e-6]) | st.floats()


@given(TEXTS, TEXTS, TEXTS, st.lists(st.tuples(INDEX, st.integers(1, 40), INDEX, SCORES)))
def test_lists_are_written_as_they_would_be_row_by_row(users, ids, titles, entries):
    data = SimpleNamespace(user_ids=users, catalogue=SimpleNamespace(ids=ids, titles=titles))
    kinds = enumerate([int, int, int, float])
    lists = Lists(*(np.array([entry[at] for entry in entries], kind) for at, kind in kinds))
    rows = (
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
        for row in module.rows_of(lists, data)
    )
    write_csv(expected := io.StringIO(), COLUMNS, rows)
    module.write_lists(written := io.StringIO(), lists, data)
    assert written.getvalue() == expected.getvalue()


def test_long_lists_lose_no_row():
    data = SimpleNamespace(user_ids=["u"], catalogue=SimpleNamespace(ids=["i"], titles=["t"]))
    zeros = np.zeros(10_000, int)
    module.write_lists(written := io.StringIO(), Lists(zeros, zeros + 1, zeros, zeros + 0.5), data)
    assert written.getvalue().splitlines()[1:] == ["u,1,i,0.5,t"] * 10_000
