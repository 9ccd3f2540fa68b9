"""Genre flags, and item files in an encoding of their own."""

import pytest

from mira.core.errors import MiraError
from mira.data import read_ratings

RATINGS = "user,item,rating\nZoë,1,4\nann,2,3\n"


def genres(save, items):
    catalogue = read_ratings(save(RATINGS), catalogue=save(items, "films.csv")).catalogue
    return [catalogue.genres_of(item) for item in range(2)]


@pytest.mark.parametrize(
    "items",
    [
        "id,title,year,Drama,War\n1,A,1990,1,1\n2,B,1991,0,1\n",
        "id;genre_Drama;genre_War\n1;TRUE;TRUE\n2;;TRUE\n",
    ],
)
def test_columns_of_flags_are_genres(save, items):
    assert genres(save, items) == [["Drama", "War"], ["War"]]


def test_one_flag_alone_is_no_genre(save):
    assert genres(save, "id,title,in_stock\n1,A,1\n2,B,0\n") == [[], []]


@pytest.mark.parametrize("rest", ["1,0", "1990", "01-Jan-1995"])
def test_unnamed_flags_or_dates_are_not_taken_for_names_of_genres(save, rest):
    with pytest.raises(MiraError, match=r"third column.*Add a header"):
        genres(save, f"1,A,{rest}\n2,B,{rest}\n")


@pytest.mark.parametrize(("first", "second"), [("cp1252", "utf-8"), ("utf-8", "cp1252")])
def test_each_file_may_have_its_own_encoding(save, first, second):
    items = save("id,title\n1,Café\n".encode(second), "films.csv")
    settings = {"catalogue": items, "encoding": first, "catalogue_encoding": second}
    data = read_ratings(save(RATINGS.encode(first)), **settings)
    assert (data.user_ids[0], data.catalogue.titles[0]) == ("Zoë", "Café")


def test_a_mistyped_flag_is_refused(save):
    with pytest.raises(MiraError, match="line 4: the flag War 'x' should be 0 or 1"):
        genres(save, "id,Drama,War\n1,1,1\n2,0,1\n3,0,x\n")


@pytest.mark.parametrize("stray", ["```", "Total,2,", "item,title,genres", "(2 rows)", "-,,"])
def test_fences_totals_headers_and_remarks_are_no_items(save, stray):
    items = save(f"item,title,genres\n1,A,War\n{stray}\n2,B,War\n{stray}\n", "films.csv")
    catalogue = read_ratings(save(RATINGS), catalogue=items).catalogue
    assert (catalogue.ids, catalogue.genre_names) == (["1", "2"], ["War"])


def test_a_film_may_be_called_total_or_title(save):
    items = save("item,title\n1,Title\n2,Total\n", "films.csv")
    assert read_ratings(save(RATINGS), catalogue=items).catalogue.titles == ["Title", "Total"]


@pytest.mark.parametrize("spelling", ["1,041", "1.041", "01041", "1041.0", "1\u00a0041"])
def test_an_id_that_a_spreadsheet_respelt_does_not_lose_its_title_unnoticed(save, spelling):
    items = save(f"item;title\n1;A\n{spelling};B\n", "films.csv")
    with pytest.raises(MiraError, match="where the ratings have '1041'"):
        read_ratings(save("a,1,4\na,1041,3\n"), catalogue=items)
