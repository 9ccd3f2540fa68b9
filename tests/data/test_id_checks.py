"""Forms of the field's files in which something else would pass for a user, an item or a tie."""

import re

import pandas as pd
import pytest

from mira.core.errors import MiraError
from mira.data import read_ratings
from mira.data.user_lists import read_ties

CLICKS = "user,item\n" + "".join(f"{n},{n}\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLICKS + "1,#N/A\n", "line 14: the item '#N/A' is a spreadsheet's error"),
        (CLICKS + "NULL,1\n", "line 14: the user 'NULL' looks like a mark for no value"),
        (CLICKS + "1,4.0\n2,5.0\n", "line 14: the item '4.0' is also written without"),
        ("user,item\nU1,N1-1 N2-0\nU2,N1-0 N3-1 N4-0\n", "looks like several ids"),
        ("".join(f"{n},{n % 7},{n % 19}\n" for n in range(1, 60)), "the row's number"),
        ('user\titem\tnote\n1\t2\t"Heroes\n1\t3\tx\n2\t3\tmix 12"\n', "line 2: a cell starts with"),
    ],
)
def test_what_is_no_id_is_refused(save, content, cause):
    with pytest.raises(MiraError, match=cause):
        read_ratings(save(content))


def test_null_is_an_id_among_other_words(save):
    assert "null" in read_ratings(save(CLICKS + "null,1\nann,1\n")).user_ids


def test_the_advice_for_blocks_of_ratings_works(save, tmp_path, monkeypatch):
    path = save("1:\n88,3,2005-09-06\n99,5,2005-05-13\n2:\n88,4,2005-10-19\n")
    with pytest.raises(MiraError, match="One row per event") as refusal:
        read_ratings(path)
    monkeypatch.chdir(tmp_path)
    exec(re.search("run (.*) in Python", str(refusal.value))[1], {"pandas": pd, "FILE": path})
    rows = read_ratings("long.csv").to_frame().to_numpy()[:, :3].tolist()
    assert rows == [["88", "1", 3], ["88", "2", 4], ["99", "1", 5]]


@pytest.mark.parametrize(
    "preamble",
    ["%%MatrixMarket matrix coordinate real general\n%\n2 3 2\n", "% bip weighted\n% 2 2 3\n"],
)
def test_comments_and_sizes_above_a_table_are_no_rows(save, preamble):
    path = save(preamble + "1 3 4\n2 1 5\n")
    assert read_ratings(path).ratings.values.tolist() == [4, 5]
    assert read_ties(path).weights.tolist() == [4, 5]


def test_a_track_goes_by_its_own_id_and_not_its_artists(save):
    items = save("id,artist_id,title\n1,2,First\n2,1,Second\n", "tracks.csv")
    data = read_ratings(save("user,track\nann,1\n"), catalogue=items)
    assert data.catalogue.titles == ["First", "Second"]


def test_an_item_file_whose_other_ids_fit_better_is_refused(save):
    books = "id,book_id,title\n" + "".join(f"{n},{n * 100 + 3},B{n}\n" for n in range(12))
    with pytest.raises(MiraError, match="'id' fits the ratings better"):
        read_ratings(save(CLICKS), catalogue=save(books, "books.csv"))


def test_the_id_of_a_transaction_is_no_rating(save):
    data = read_ratings(save("visitorid,itemid,transactionid\n1,2,4000\n1,3,17\n"))
    assert data.ratings.scale.is_clicks


@pytest.mark.parametrize("content", ["id_1,id_2\n1,2\n1,3\n", '{"user": 1, "friends": [2, 3]}\n'])
def test_other_forms_of_ties_are_read(save, content):
    ties = read_ties(save(content))
    assert [[ties.ids[end] for end in pair] for pair in ties.pairs] == [["1", "2"], ["1", "3"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("source,target,sign\n1,2,1\n1,3,-1\n", "line 3: the weight '-1'"),
        ("1 2 2797000\n1 3 45405000\n", "may be a time"),
        ('user_id,friends\nu1,"u2, u3"\nu2,u1\n', "looks like several ids"),
    ],
)
def test_distrust_times_and_lists_are_not_read_as_plain_ties(save, content, cause):
    with pytest.raises(MiraError, match=cause):
        read_ties(save(content))
