import json

import pytest

from tests.experiment.runs import command


@pytest.fixture
def ratings(tmp_path):
    (path := tmp_path / "ratings.csv").write_text("user,item,rating\n007,a,1\n7,a,4\n7,b,4\n")
    return path


def test_describe_gives_the_counts_as_json_and_as_a_table(capsys, ratings):
    facts = json.loads(command(capsys, "data", "describe", ratings, "--scale", "0,5", "--json")[1])
    wanted = {"ratings": 3, "users": 2, "items": 2, "mean": 3, "low": 0, "high": 5}
    assert wanted.items() <= facts.items()
    lines = command(capsys, "data", "describe", ratings)[1].splitlines()
    assert ["users", "2"] in [line.split() for line in lines]


def test_describe_takes_missing_and_events_and_says_its_facts_once(capsys, tmp_path):
    (path := tmp_path / "log.csv").write_text(
        "user,item,rating,event\na,x,4,rate\na,y,0,rate\nb,x,,seen\nb,y,2,rate\n"
    )
    flags = ["--missing", "0", "--events", "rate=taken,seen=shown"]
    sets = ["--set", "missing=[0]", "--set", "events.rate=taken", "--set", "events.seen=shown"]
    for settings in flags, sets:
        status, out, err = command(capsys, "data", "describe", path, *settings, "--json")
        facts = json.loads(out)
        assert (status, err, facts["ratings"], facts["mean"]) == (0, "", 2, 3)
        assert (facts["reading"]["not_rated"], facts["reading"]["only_shown"]) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["describe", "absent.csv"], "absent.csv"),
        (["describe", "ratings.csv", "--set", "slate=3"], "no effect"),
        (["describe", "ratings.csv", "--scale", "1,3"], "line 3"),
        (["fetch", "ml-1n"], "Did you mean 'ml-1m'"),
    ],
)
def test_a_mistake_gets_one_message(capsys, ratings, monkeypatch, arguments, words):
    monkeypatch.chdir(ratings.parent)
    status, out, err = command(capsys, "data", *arguments)
    assert (status, out) == (2, "")
    assert words in err
