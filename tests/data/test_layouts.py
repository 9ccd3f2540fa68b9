"""Folders, zips and item files."""

import pandas as pd
import pytest

from mira.core.errors import MiraError
from mira.core.scale import Scale
from mira.data import describe, read_ratings

RATINGS = "user,item,rating\na,1,4\na,30,2\n"
FLAGS = "|0" * 8 + "|1" + "|0" * 8 + "|1|0"
LAYOUTS = {
    "100k": {
        "u.data": "1\t1\t4\t881250949\n",
        "u.item": f"1|Café: Noir|||{FLAGS}\n2|Odd||||1{'|0' * 18}\n".encode("latin-1"),
        "u1.base": "",
    },
    "1m": {
        "ratings.dat": "1::1::4::881250949\n",
        "movies.dat": '1::Café: Noir::Drama|War\n2::"Odd::\n'.encode("latin-1"),
        "users.dat": "",
    },
    "latest": {
        "ratings.csv": "userId,movieId,rating\n1,1,4\n",
        "movies.csv": "movieId,title,genres\n1,Café: Noir,Drama|War\n2,Odd,(no genres listed)\n",
        "tags.csv": "",
    },
    "own": {
        "export.csv": "1,1,4\n",
        "items.csv": "1;Café: Noir;Drama|War\n2;Odd\n",
        "README.txt": "",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_reads_as_a_folder_a_zip_or_its_ratings_file(save, zipped, layout):
    files = LAYOUTS[layout]
    ratings, *_ = (save(content, f"set/{name}") for name, content in files.items())
    packed = {f"inner/{name}": content for name, content in files.items()}
    archive = save(zipped(packed | {"__MACOSX/inner/._ratings.csv": ""}), "cache/set.zip")
    for source in [ratings.parent, archive, archive.parent] + [ratings] * (layout != "own"):
        catalogue = read_ratings(source).catalogue
        assert catalogue.titles[0] == "Café: Noir"
        assert [catalogue.genres_of(0), catalogue.genres_of(1)] == [["Drama", "War"], []]


@pytest.mark.parametrize(
    "items",
    [
        'item,title,genres\n1,"One, The",War|Drama\n2,Two,\n',
        "Genre;year;Name;ID\nWar, Drama;1999;One, The;1\nunknown;2001;Two;2\n",
        "id\ttitle\tgenres\n1\tOne, The\t['War', 'Drama']\n2\tTwo\t[]\n2\tTwo\t[]\n",
        pd.DataFrame(
            {"item": [1, 2], "title": ["One, The", "Two"], "genres": [["War", "Drama"], None]}
        ).to_parquet(),
    ],
    ids=["commas", "other names", "lists as text", "parquet lists"],
)
def test_the_catalogue_joins_listed_and_rated_items(save, items):
    dataset = read_ratings(save(RATINGS), catalogue=save(items, "things"))
    catalogue = dataset.catalogue
    assert (catalogue.ids, catalogue.titles) == (["1", "2", "30"], ["One, The", "Two", "30"])
    assert catalogue.genre_names == ["Drama", "War"]
    assert catalogue.genres.sum(axis=1).tolist() == [2, 0, 0]
    assert dataset.ratings.items.tolist() == [0, 2]


def test_without_genres_the_catalogue_has_no_genre_columns(save):
    titles = save("item,title\n1,One\n", "titles.csv")
    for catalogue in (None, titles):
        assert read_ratings(save(RATINGS), catalogue=catalogue).catalogue.genres.shape == (2, 0)


def test_one_workbook_can_hold_ratings_and_items(save, workbook):
    sheets = {
        "films": [["item", "title"], [1, 1984]],
        "votes": [["user", "item", "stars"], [1, 1, 4]],
    }
    path = save(workbook(**sheets), "mine.xlsx")
    assert read_ratings(path, catalogue=path).catalogue.titles == ["1984"]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("item,title\nx,One\n", "none of the rated items.*`catalogue`"),
        ("item,title\n1,One\n1,Uno\n", "line 3: the item '1' is listed again"),
        ("price,stock\n1,5\n", "title or genres"),
        ("item,title,genres\n1,One, The,War\n", "line 2: 4 cells"),
    ],
)
def test_a_doubtful_item_file_is_refused(save, items, message):
    with pytest.raises(MiraError, match=message):
        read_ratings(save(RATINGS), catalogue=save(items, "things.csv"))


def test_missing_or_ambiguous_paths_are_explained(save, tmp_path):
    with pytest.raises(MiraError, match=r"no file or folder.*ml-1m"):
        read_ratings(tmp_path / "absent.csv")
    with pytest.raises(MiraError, match=r"absent\.csv: No such file"):
        read_ratings(save(RATINGS, "a.csv"), catalogue=tmp_path / "absent.csv")
    with pytest.raises(MiraError, match=r"which file.*a\.csv, b\.csv"):
        read_ratings(save(RATINGS, "b.csv").parent)


def test_zips_within_zips_have_a_limit(save, zipped):
    content = zipped({"ratings.csv": RATINGS})
    for _ in range(3):
        content = zipped({"inner.zip": content})
    with pytest.raises(MiraError, match="levels of packing"):
        read_ratings(save(content, "outer.zip"))


def test_jester_users_are_numbered_across_the_parts(save, zipped, workbook):
    for part, rating in ((2, -9.5), (1, 0)):
        sheet = workbook(jokes=[[1, *[99] * part, rating, *[99] * (99 - part)]])
        path = save(zipped({f"jester-data-{part}.xls": sheet}), f"jester_dataset_1_{part}.zip")
    dataset = read_ratings(path.parent)
    assert dataset.to_frame().to_numpy().tolist() == [["1", "2", 0], ["2", "3", -9.5]]
    assert dataset.ratings.scale == Scale(-10, 10, 0)
    assert len(read_ratings(path).ratings) == 1
    with pytest.raises(MiraError, match="`scale`"):
        read_ratings(path.parent, scale="1,5")


@pytest.mark.parametrize(
    ("name", "cell"), [("class", "War Drama"), ("genre", "Drama War"), ("tags", "'War', 'Drama'")]
)
def test_recboles_atomic_files_are_read_with_their_genres(save, name, cell):
    path = save("user_id:token\titem_id:token\trating:float\n1\t7\t4\n1\t8\t2\n", "toy/toy.inter")
    header = f"item_id:token\tmovie_title:token_seq\trelease_year:token\t{name}:token_seq\n"
    save(f"{header}7\tNight Boat\t1990\t{cell}\n", "toy/toy.item")
    save("user_id:token\tage:token\n1\t30\n", "toy/toy.user")
    for source in path, path.parent:
        catalogue = read_ratings(source).catalogue
        assert (catalogue.titles[0], catalogue.genres_of(0)) == ("Night Boat", ["Drama", "War"])


PUBLISHED = {
    "ml-100k": ("u.data", 100_000, 943, 1_682, 3.5299, 18),
    "ml-1m": ("ratings.dat", 1_000_209, 6_040, 3_706, 3.5816, 18),
    "ml-latest-small": ("ratings.csv", 100_836, 610, 9_724, 3.5016, 19),
    "mbml-ch5": ("ratings.csv", 99_984, 671, 9_047, 7.0871, 19),
    "movietweetings-50K": ("ratings.dat", 50_000, 10_455, 7_505, 7.3374, 25),
    "coat": ("ratings.csv", 6_960, 290, 300, 2.6115, 0),
    "jester": ("", 4_136_360, 73_421, 100, 0.7421, 0),
}


@pytest.mark.real_data
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_sets_have_their_published_counts(real_data, save, zipped, name):
    file, *counts, mean, genres = PUBLISHED[name]
    folder = real_data / name
    archive = zipped({f"{name}/{path.name}": path.read_bytes() for path in folder.iterdir()})
    for source in {folder, folder / file, save(archive, "set.zip")}:
        summary = describe(read_ratings(source))
        assert [summary["ratings"], summary["users"], summary["items"]] == counts
        assert (round(summary["mean"], 4), len(summary["genres"])) == (mean, genres)


@pytest.mark.real_data
def test_a_rare_zero_and_a_random_sample_need_no_setting(real_data):
    assert read_ratings(real_data / "movietweetings-50K").ratings.scale == Scale(0, 10, 1)
    ratings = read_ratings(real_data / "coat" / "random.csv").ratings
    assert (len(ratings), round(ratings.mean, 4)) == (4_640, 2.2289)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("debate", "counts"),
    [
        ("brexit-consensus", (5_303, 204, 50)),
        ("canadian-electoral-reform", (11_950, 448, 174)),
        ("vtaiwan.uberx", (49_443, 1_921, 197)),
    ],
)
def test_polis_needs_only_its_columns(real_data, debate, counts):
    path = real_data / "polis" / debate / "votes.csv"
    ratings = read_ratings(path, columns="user=voter-id,item=comment-id").ratings
    assert (len(ratings), ratings.n_users, ratings.n_items) == counts
    assert ratings.scale == Scale(-1, 1, 1)
