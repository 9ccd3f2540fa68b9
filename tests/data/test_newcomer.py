import pandas as pd
import pytest

from mira.core.errors import MiraError
from mira.data import read_newcomer, read_ratings

ITEMS = 'id,title\n1,"Boat, The (1990)"\n2,Café 13\n3,Twin\n4,Twin\n5,2\n6,Plain Song\n'
FIRST = "Boat, The (1990)"


@pytest.fixture
def data(save):
    save(ITEMS, "items.csv")
    return read_ratings(save("user,item,rating\nyou,1,1\nann,2,5\n", "ratings.csv"))


@pytest.mark.parametrize(
    "content",
    [
        "1,4\n6,2.5\n",
        f'"{FIRST}",4\nPlain Song,2.5\n',
        f"{FIRST};4\r\n6;2,5\r\n".encode("utf-16"),
        f"My films\n\nStars\tYear\tTitle\n4\t1990\t{FIRST}\n2.5\t1991\tPlain Song\n",
        "user,movieId,rating,date\nme,1,4,2024-01-02\nme,6,2.5,2024-01-01\nme,1,1,2023-01-01\n",
    ],
)
def test_ratings_are_matched_by_id_or_title(save, data, content):
    person = read_newcomer(save(content), data)
    assert (person.ratings, person.unmatched) == ({"1": 4, "6": 2.5}, [])


@pytest.mark.parametrize(
    "content", [f"{FIRST}\nCafé 13\n", f'Title\n"{FIRST}"\nCafe\u0301 13', "id\n1\n2\n"]
)
def test_items_without_ratings_count_as_loved(save, data, content):
    person = read_newcomer(save(content), data)
    assert (person.ratings, person.gave_ratings) == ({"1": 5, "2": 5}, False)


def test_python_values_read_like_files(data):
    frame = pd.DataFrame({"title": [FIRST], "rating": [5]})
    for source in frame, {FIRST: 5}, [1]:
        assert read_newcomer(source, data).ratings == {"1": 5}


def test_doubtful_names_are_listed_and_never_guessed(save, data):
    person = read_newcomer(save("1\nTwin\n2\nplain song\n"), data)
    assert list(person.ratings) == ["1"]
    reasons = dict(person.unmatched)
    assert "several items: 3, 4" in reasons["Twin"]
    assert "the id of 'Café 13' and the title of item 5" in reasons["2"]
    assert "Did you mean 'Plain Song'" in reasons["plain song"]
    assert list(read_newcomer(save("title\n2\n"), data).ratings) == ["5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,4\n6,9\n", "line 2: the rating '9' is outside the scale, 1 to 5"),
        ("Plain Song\n1,4\n", "Rate every item, or none"),
        ("1,4\n6,\n", "line 2: the rating is missing"),
        ("1,6,4\n1,3,5\n", "needs a header"),
        ("user,item\na,1\nb,6\n", "has 2 users"),
        ("title,points\nPlain Song,4\n", "'points' could be"),
        ("Nothing\n", "None of your 1 items"),
        ("Café 13".encode("cp1252"), "--ratings-encoding"),
        ("", "is empty"),
    ],
)
def test_a_doubtful_list_is_refused(save, data, content, message):
    with pytest.raises(MiraError, match=message):
        read_newcomer(save(content), data)


def test_a_click_log_takes_items_but_no_ratings(save):
    clicks = read_ratings(save("a,x\nb,y\n"))
    assert read_newcomer(["y"], clicks).ratings == {"y": 1}
    with pytest.raises(MiraError, match="click log"):
        read_newcomer({"x": 5, "y": 1}, clicks)


def test_the_newcomer_joins_last_under_an_unused_id(data):
    joined = read_newcomer({6: 2, 1: 3}, data).joined_to(data).to_frame()
    assert joined.to_numpy().tolist()[2:] == [["you~", "1", 3], ["you~", "6", 2]]


@pytest.fixture
def films(save):
    titles = '1,"Lantern, The (1981)"\n2,Harbour (1982)\n3,Harbour (2004)\n4,Dune (1984)\n'
    save(f"id,title\n{titles}", "items.csv")
    return read_ratings(save("user,item,rating\nann,1,1\nann,9,5\n", "ratings.csv"))


@pytest.mark.parametrize(
    "content",
    [
        "Book Id,Title,My Rating,Average Rating\n4,The Lantern,5,3.9\n9,Harbour (2004),4,4.1\n",
        "Date,Name,Year,Rating\n2024-01-05,The Lantern,1981,5\n2024-01-06,Harbour,2004,4\n",
        "Const,Your Rating,Title,Year\ntt1,5,the lantern,1981\ntt2,4,Harbour,2004\n",
        "id,title,rating\n1,The Lantern (1981),5\n3,Harbour,4\n",
        '{"title": "The Lantern", "rating": 5}\n{"title": "Harbour (2004)", "rating": 4}\n',
        "```\ntitle,rating\nThe Lantern,5\ntitle,rating\nHarbour (2004),4\n```\n",
    ],
)
def test_another_sites_export_is_matched_by_name_and_year(save, films, content):
    person = read_newcomer(save(content), films)
    assert (person.ratings, person.unmatched) == ({"1": 5, "3": 4}, [])


def test_ids_that_disagree_with_titles_settle_nothing(save, films):
    rows = "4,The Lantern,5\n2,Harbour,4\n9,Unlisted,3\n1,Dune (2021),2\n7,Dune,0\n"
    person = read_newcomer(save(f"Book Id,Title,My Rating\n{rows}"), films)
    assert person.ratings == {"1": 5}
    assert list(dict(person.unmatched)) == ["Harbour", "Unlisted", "Dune (2021)", "Dune"]
