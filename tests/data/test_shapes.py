"""Tables that do not have one event in each row."""

import re

import numpy as np
import pandas as pd
import pytest

from mira.core.errors import MiraError
from mira.data import read_ratings

LISTS = pd.DataFrame(
    {"user_id": [1, 2, 3, 4], "item_id": [[10, 11, 12], [11, 13], [10, 13, 14], []]}
)
MATRIX = pd.DataFrame(np.random.default_rng(0).integers(0, 6, (9, 12)))


@pytest.mark.parametrize(
    "content",
    [
        LISTS.to_parquet(),
        LISTS.to_csv(),
        LISTS.assign(item_id=LISTS.item_id.map(np.array)).to_csv(),
        LISTS.assign(item_id=LISTS.item_id.map(tuple)).to_csv(),
        LISTS.to_json(orient="records", lines=True),
    ],
    ids=["parquet", "printed lists", "printed arrays", "printed tuples", "json"],
)
def test_a_list_of_items_is_a_click_on_each(save, content):
    data = read_ratings(save(content))
    assert (len(data.ratings), data.ratings.n_users, data.ratings.n_items) == (8, 3, 5)
    assert data.digest() == read_ratings(LISTS).digest()


def test_lists_of_items_and_ratings_go_together():
    frame = pd.DataFrame(
        {"user": ["a", "b"], "items": [["x", "y"], ["x"]], "rating": [[4, 2], [5]]}
    )
    rows = read_ratings(frame).to_frame().to_numpy().tolist()
    assert rows == [["a", "x", 4], ["a", "y", 2], ["b", "x", 5]]


def follow_advice(path):
    """Run the code that the refusal gives, which writes long.csv."""
    with pytest.raises(MiraError, match="One row per event is needed") as refusal:
        read_ratings(path)
    exec(re.search("run (.*) in Python", str(refusal.value))[1], {"pandas": pd, "FILE": path})


@pytest.mark.parametrize(
    "content",
    [
        MATRIX.to_csv(sep=" ", header=False, index=False),
        MATRIX.to_csv(),
        MATRIX.rename_axis("user").to_csv(),
        MATRIX.add_prefix("film").rename_axis("user").to_csv(sep=";"),
    ],
    ids=["bare", "numbered", "pivoted", "named"],
)
def test_the_advice_for_a_matrix_works(save, tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    follow_advice(save(content))
    ratings, cells = read_ratings("long.csv", missing=[0]).ratings, MATRIX.to_numpy()
    assert (ratings.n_users, ratings.n_items) == MATRIX.shape
    assert sorted(ratings.values) == sorted(cells[cells > 0])


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("separator", " ,")
def test_the_advice_for_an_adjacency_list_works(save, tmp_path, monkeypatch, separator):
    monkeypatch.chdir(tmp_path)
    follow_advice(save("5 1 2 3\n6 2 3\n\n7 4\n".replace(" ", separator)))
    pairs = read_ratings("long.csv").to_frame().iloc[:, :2].sum(axis=1)
    assert pairs.tolist() == ["51", "52", "53", "62", "63", "74"]


def test_columns_settle_a_wide_table_without_a_header(save):
    path = save("1,4,15,1,4,2017-07-17\n1,6,17,2,3,2017-07-16\n")
    for columns in "rating=5", "user=1,item=2,rating=5":
        assert read_ratings(path, columns=columns).ratings.values.tolist() == [4, 3]


@pytest.mark.parametrize("header", ["", "user,item\n"])
@pytest.mark.parametrize("label", ["user,item", "UserID,Item ID", "Subtotal,150", "```"])
def test_a_label_halfway_down_is_no_click(save, header, label):
    rows = "".join(f"{at},{at % 7}\n" for at in range(150))
    data = read_ratings(save(f"{header}{rows}{label}\n150,1\n"))
    assert (data.ratings.n_users, data.ratings.n_items) == (151, 7)


@pytest.mark.parametrize(
    "ids", [["[A]", "[B]"], ["{a-1}", "{b-2}"], ["(1, 2)", "(1, 3)"], ["1|2", "1|3"]]
)
def test_ids_with_brackets_or_parts_stay_whole(ids):
    assert read_ratings(pd.DataFrame({"user": "a", "item": ids})).catalogue.ids == ids


def test_json_keeps_long_numbers_apart(save):
    ids = [str(2**63 + 1), str(2**63 + 2)]
    assert read_ratings(save("".join(f'{{"user": {i}, "item": 1}}\n' for i in ids))).user_ids == ids
