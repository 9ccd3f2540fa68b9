from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from mira.experiment.code.plain_data import plain_copies, plain_digest


@pytest.mark.parametrize("code", [print, lambda: 0, SimpleNamespace(), defaultdict(lambda: 0)])
def test_data_that_holds_code_or_an_object_is_not_plain(code):
    assert plain_digest({"deep": [np.array([None, code], object)]}) is None


def test_copies_share_among_themselves_what_the_originals_share():
    row = [1.0]
    table = defaultdict(list, row=row, array=np.zeros(2))
    before = plain_digest(table)
    new_table, new_row = plain_copies([table, row]).values()
    new_row.append(2.0)
    new_table["array"][0] = 1
    assert new_table["row"] == [1.0, 2.0]
    assert plain_digest(table) == before != plain_digest(new_table)
    assert plain_copies([table, SimpleNamespace(row=row)]) == {}
