"""Attributes of items and users, and what was shown and passed over."""

import numpy as np
import pandas as pd
import pytest

from mira.core.errors import MiraError
from mira.core.event_log import EventLog
from mira.data import read_newcomer, read_people, read_ratings

RATINGS = "user,item,rating\n1,1,4\n2,2,3\n3,3,5\n"
EVENTS = {"play": "taken", "impression": "shown"}


def item_attributes(save, items, name="films.csv"):
    return read_ratings(save(RATINGS), catalogue=save(items, name)).catalogue.attributes


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("id,provider\n2,Big Studio\n1,NA\n", {"provider": ["NA", "Big Studio", ""]}),
        (",id,title,Run Time,ageLimit\n0,1,A,90.0,\n1,2,B,,\n", {"run_time": ["90", "", ""]}),
        ("id,title\n1,Heat (1995)\n2,1984\n", {"year": ["1995", "", ""]}),
        ("id,title,Year\n1,Heat (1995),1996\n2,B (2000),\n", {"year": ["1996", "", ""]}),
        (
            "id,title,releaseDate\n1,A,03/04/2001\n2,B,19990102\n",
            {"release_date": ["03/04/2001", "19990102", ""], "year": ["2001", "1999", ""]},
        ),
        ("id,title,user,by\n1,A,7,Y\n1,A,8,Y\nid,title,user,by\n2,B,7,X\n", {"by": ["Y", "X", ""]}),
        (
            "item_id:token\trelease_year:token\tclass:token_seq\n1\t1990\tWar\n",
            {"release_year": ["1990", "", ""], "year": ["1990", "", ""]},
        ),
        ('{"id": 1, "shop": {"city": "Oslo"}}\n', {"shop_city": ["Oslo", "", ""]}),
        ("id,length\n-,minutes\n1,90\n2,95\n", {"length": ["90", "95", ""]}),
        ("id,title,Drama,War\n1,A,1,0\n2,B,0,1\n", {}),
    ],
)
def test_other_columns_of_the_item_file_are_attributes(save, items, expected):
    assert item_attributes(save, items) == expected


def test_whole_numbers_of_a_spreadsheet_have_no_decimals(save, workbook):
    items = workbook(films=[["id", "season"], [1, 4.0], [2, 4.5]])
    assert item_attributes(save, items, "films.xlsx") == {"season": ["4", "4.5", ""]}


def test_movielens_100k_items_have_a_year(save):
    line = "1|Untitled|01-Jan-1995||" + "|0" * 19
    assert item_attributes(save, line, "u.item")["year"] == ["1995", "", ""]


def test_a_ratings_file_is_no_item_file(save):
    with pytest.raises(MiraError, match="line 3: the item '1' is listed again"):
        item_attributes(save, "user,item,rating\n1,1,4\n2,1,3\n")


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("people.csv", "Gender;User ID\nM;2\nF;1\nF;1\n"),
        ("u.user", "1|24|F|writer|01234\n2|53|M|other|T8H\n"),
        ("users.dat", "1::F::1::10::01234\n2::M::56::16::70072\n"),
        ("toy.user", "user_id:token\tgender:token\n1\tF\n2\tM\n"),
    ],
)
def test_people_are_read_only_when_asked(save, name, people):
    ratings, people = save(RATINGS, "ratings.csv"), save(people, name)
    assert read_ratings(ratings).user_attributes == {}
    assert read_ratings(ratings, people=people).user_attributes["gender"] == ["F", "M", ""]


def test_unknown_people_are_left_out_and_counted(save, caplog):
    people = read_people(save("user,zip\n7,01234\n007,x\n8,y\n"), ["7", "9"], None)
    assert people == {"zip": ["01234", ""]}
    assert "left out 2 who are not users" in caplog.text
    assert "1 of 2 users are not listed" in caplog.text


@pytest.mark.parametrize(
    ("people", "cause"),
    [
        ("user,age\nx,1\n", "lists none of the users"),
        ("user,age\n1,20\n1,21\n", "line 3: the user '1' is listed again"),
        ("1,F\n2,M\n", "needs a header"),
        ("user\n1\n2\n", "at least one attribute"),
    ],
)
def test_a_doubtful_table_of_people_is_refused(save, people, cause):
    with pytest.raises(MiraError, match=cause):
        read_people(save(people), ["1", "2"], None)


def test_a_new_user_has_no_attributes(save):
    data = read_ratings(save(RATINGS), people=save("user,age\n1,20\n", "people.csv"))
    joined = read_newcomer({"1": 5}, data).joined_to(data)
    assert joined.user_attributes == {"age": ["20", "", "", ""]}


def test_shown_rows_are_kept_and_count_as_passed_over_unless_the_pair_was_taken():
    rows = [
        ("bob", "y", "play", 5),
        ("bob", "x", "impression", 4.5),
        ("ann", "x", "impression", 1),
        ("ann", "x", "play", 2),
        ("ann", "y", "impression", None),
        ("ann", "y", "impression", 3),
        ("ann", "unknown", "impression", 3),
        ("nobody", "x", "impression", 3),
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "event", "time"])
    data = read_ratings(frame, events=EVENTS)
    assert (data.shown.users.tolist(), data.shown.items.tolist()) == ([0, 0, 0, 1], [0, 1, 1, 0])
    events = EventLog(data.ratings, data.shown).events()
    assert events.items[~events.taken].tolist() == [1, 1, 0]
    assert not data.shown.taken.any()
    assert (data.shown_times / data.ratings.times[1] * 5).tolist() == [1, 3, 5, 4.5]
    part = data.take(np.array([1]), np.array([0, 1]))
    assert (part.shown.users.tolist(), part.shown_times.tolist()) == ([0], [data.shown_times[3]])
