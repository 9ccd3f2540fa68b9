"""Logs with several kinds of event."""

import pytest

from mira.core.errors import MiraError
from mira.data import read_ratings

ROWS = "a,x,impression\na,y,Click\nb,x,skip\nb,z,impression\nc,x,click\n"
EVENTS = {"click": "taken", "impression": "shown", "skip": "ignore"}


@pytest.mark.parametrize("name", ["event", "Event Type", "action", "what"])
def test_kinds_of_event_are_refused_until_each_has_a_meaning(save, name):
    path = save(f"user,item,{name}\n{ROWS}")
    with pytest.raises(MiraError, match=r"line 2: `events`.*'impression', 'click', 'skip'"):
        read_ratings(path)
    with pytest.raises(MiraError, match=r"line 4: `events`.*mean: 'skip'\."):
        read_ratings(path, events="click=taken,impression=shown")
    data = read_ratings(path, events=EVENTS)
    assert data.to_frame().to_numpy().tolist() == [["a", "y", 1], ["c", "x", 1]]
    assert (data.reading["only_shown"], data.reading["ignored_events"]) == (2, 1)
    assert len(read_ratings(path, events="taken").ratings) == 5


def test_columns_can_name_the_events(save):
    path = save("a,x,0\na,y,1\n")
    data = read_ratings(path, columns="user=1,item=2,event=3", events={0: "shown", 1: "taken"})
    assert data.catalogue.ids == ["y"]


def test_a_column_of_clicked_or_not_is_not_all_clicks(save):
    with pytest.raises(MiraError, match=r"`events`.*'0', '1'"):
        read_ratings(save("user,item,clicked\na,x,0\na,y,1\n"))


def test_one_kind_needs_no_setting_unless_it_was_only_shown(save):
    assert len(read_ratings(save("user,item,event\na,x,play\n")).ratings) == 1
    with pytest.raises(MiraError, match="`events`"):
        read_ratings(save("user,item,event\na,x,impression\n"))


def test_a_genre_beside_ratings_is_no_event(save):
    assert len(read_ratings(save("user,item,rating,Action\na,x,4,0\na,y,2,1\n")).ratings) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [("user,item\na,x\n", "no column named event"), ("user,item,event\na,x,skip\n", "no event of")],
)
def test_events_that_do_not_fit_the_file_are_refused(save, content, message):
    with pytest.raises(MiraError, match=message):
        read_ratings(save(content), events=EVENTS)


def test_events_without_a_header_are_not_taken_for_ratings(save):
    assert read_ratings(save(ROWS), events=EVENTS).catalogue.ids == ["x", "y"]
