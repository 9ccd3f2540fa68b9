import hashlib
import html
import json
import re
import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest

import mira
from mira.core.settings import Settings
from mira.experiment.provenance import new_manifest
from mira.modules.backends import BACKENDS
from mira.modules.backends.baselines import Popular
from mira.report.privacy import Privacy
from mira.report.view import RunView, identify
from mira.runs import FailedRunError
from mira.scenario import load_scenario
from mira.scenario.hooks import HOOKS
from tests.analysis.made_up import MadeUp
from tests.experiment.runs import command
from tests.report.studies import BARE, carried, source, words
from tests.report.test_charts import rows as drawn_rows

pytestmark = pytest.mark.long
USERS = [f"{letter}-secret@example.org" for letter in "abcdefghijklmnopqrst"]
USERS += [f"{letter} secret" for letter in "uvwxyz"]
PSEUDONYM = r"user-[0-9a-f]{10}"


def private_study(folder):
    """Ids and paths wherever a scenario can have them. Each has the word "secret" in it."""
    rng = np.random.default_rng(0)
    homes = [folder / "my secret" / year for year in ("2023", "2024")]
    for home in homes:
        home.mkdir(parents=True)
        rows = [f"{u},{i},{rng.integers(1, 6)}" for u in USERS for i in rng.permutation(40)[:15]]
        (home / "ratings.csv").write_text("\n".join(["user,item,rating", *rows]))
        (home / "club.txt").write_text("\n".join(USERS[: 3 + homes.index(home)]))
        (home / "ties.csv").write_text(f"{USERS[0]},{USERS[1]}\n{USERS[1]},{USERS[2]}")
    ties = [{"name": "file", "path": str(home / "ties.csv")} for home in homes]
    return BARE | {
        "steps": 2,
        "world": {"traits": 2},
        "cohorts": {"club": {"members": str(homes[0] / "club.txt")}, "rest": {}},
        "trace": {"users": [USERS[-1], *USERS[:5]]},
        "arms": {
            "paper": {"recommender": {"cycle": "paper", "backend": "cosine"}},
            "lida": {
                "recommender": {"cycle": "lida"},
                "cohorts": {"club": {"members": str(homes[1] / "club.txt")}},
            },
        },
        "sweep": {
            "world.data": [str(home / "ratings.csv") for home in homes],
            "society.network": ties[:1],
        },
    }


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret")
    return mira.run(private_study(folder), folder / "run", workers=1)


def unpacked(run):
    """All that a page holds, but for the library that draws."""
    page = source(run).partition('<script type="module">')[0]
    packed = re.findall('<script id="(.*?)" type="text/plain">[^<]', page)
    return " ".join([page, *(json.dumps(carried(run, name)) for name in packed)])


def test_no_id_or_folder_is_anywhere_in_the_page(private):
    everything = unpacked(private)
    assert "secret" not in everything
    assert str(private.folder.parent.parent) not in everything
    assert len(set(re.findall(PSEUDONYM, everything))) == len(USERS)
    assert "similarity" in everything


def test_ids_shows_them_and_says_so(capsys, private, tmp_path):
    copy = mira.open_run(shutil.copytree(private.folder, tmp_path / "copy"))
    assert command(capsys, "report", copy.folder, "--ids")[0] == 0
    assert all(user in unpacked(copy) for user in USERS)
    assert "my secret" in words(copy, "scenario")
    assert "This page is private" in words(copy)
    assert copy.report().read_text("utf-8") == source(private)


def test_figures_have_pseudonyms_unless_ids_are_asked_for(private, tmp_path):
    charts = private.charts(cell=1)
    assert not [name for name, chart in charts.items() if "secret" in chart.to_json(validate=False)]
    (drawn,) = type(charts)(space=charts["trait-space"]).save(tmp_path, "svg")
    assert "secret" not in drawn.read_text("utf-8")
    assert USERS[0] in private.charts(ids=True)["trait-space"].to_json(validate=False)


def test_the_owner_can_find_who_a_pseudonym_is(capsys, private):
    names = set(re.findall(PSEUDONYM, unpacked(private)))
    assert {identify(private, name) for name in names} == set(USERS)
    cycle = carried(private, "cycles")[0]
    status, out, _ = command(capsys, "report", private.folder, "--who", cycle["user"])
    slate = private.trace(out.strip(), cycle["step"], arm=cycle["arm"], cell=cycle["cell"])[-1]
    assert (status, slate["content"]) == (0, json.loads(cycle["messages"][-1]["content"]))
    assert command(capsys, "report", private.folder, "--who", "user-0")[0] == 2


def test_rows_follow_the_pseudonyms_and_not_the_alphabet(private):
    columns = carried(private)["figures"]["trait-space"][0]["columns"]
    portrayed = [name for name in columns["id"] if name.startswith("user-")]
    traced = [cycle["user"] for cycle in carried(private, "cycles")]
    for names in portrayed, traced:
        order = list(dict.fromkeys(names))
        assert order == sorted(order)
        ids = [identify(private, name) for name in order]
        assert ids != sorted(ids)


def test_the_key_of_the_pseudonyms_is_not_on_the_page(private):
    digest, page = private.manifest["worlds"][0]["sha256"], unpacked(private)
    assert digest not in page
    assert hashlib.sha256(USERS[0].encode()).hexdigest()[:10] not in page
    without = Privacy(private.manifest | {"fidelity": []})
    assert without.user(USERS[0]) not in page


def test_files_of_one_name_stay_apart_and_the_scenario_stays_valid(private):
    text = source(private).partition("<pre>")[2].partition("</pre>")[0]
    scenario = tomllib.loads(html.unescape(text))
    assert scenario["sweep"]["world.data"] == ["ratings.csv", "ratings-2.csv"]
    assert "world.data = ratings-2.csv" in words(private, "results")
    assert "cohorts.club.members = club-2.txt" in words(private, "assumptions")
    assert load_scenario(scenario).first.trace.users == 6


def test_a_failure_is_named_only_by_its_kind(tmp_path, monkeypatch):
    def fail(_):
        raise KeyError(f"{USERS[-1]} is not in {tmp_path}/secret.csv")

    monkeypatch.setattr(mira.Simulation, "step", fail)
    with pytest.raises(FailedRunError) as failure:
        mira.run(BARE, tmp_path, workers=1)
    assert "KeyError" in words(failure.value.run)
    assert "secret" not in unpacked(failure.value.run)


def test_synthetic_users_keep_their_numbers(small):
    assert {cycle["user"] for cycle in carried(small, "cycles")} == set(small.traces["user"])


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("/home/secret/my model.npz", "my model.npz"),
        (r"C:\Users\secret\models", "models"),
        (r"\\secret\share\model.npz", "model.npz"),
        ("~/secret/models", "models"),
        ("secret/model.npz", "model.npz"),
        ("postgres://me:secret@host/ratings", "ratings"),
        ("--from /home/secret/models --fast", "--from models --fast"),
        ("Sci-Fi/Fantasy", "Sci-Fi/Fantasy"),
        ("%d/%m/%Y", "%d/%m/%Y"),
        ("/", "/"),
    ],
)
def test_a_plug_ins_paths_lose_their_folders(private, value, shown):
    assert Privacy(private.manifest).setting("model", value) == shown


def test_users_named_by_plug_ins_or_as_items_get_no_further(private):
    privacy = Privacy(private.manifest)
    settings = {"vip_users": [USERS[-1]], "owner": USERS[0], "weights": {USERS[1]: 2}}
    shown = [
        privacy.setting("backend", settings),
        privacy.message("Gossip", json.dumps({"friends": [USERS[-1]]})),
        privacy.message("Slate", json.dumps({"slate": [{"item": USERS[0], "title": USERS[0]}]})),
    ]
    assert "secret" not in json.dumps(shown)


@pytest.mark.usefixtures("registries")
def test_no_setting_of_a_plug_in_shows_an_id(tmp_path):
    class Own(Settings):
        owner: str = ""
        note: str = ""
        boost: dict[str, float] = {}  # noqa: RUF012
        account: int = 0
        target_user: int = 0
        rank: int = 0
        mode: str = ""

    BACKENDS.register("own", Own)(type("Own", (Popular,), {}))
    users = [*USERS, "9876543210", "7391", "8264", "16"]
    rows = [f"{u},{i},{1 + (n + i) % 5}" for n, u in enumerate(users) for i in range(n, n + 15)]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating", *rows]))
    boost = {USERS[0]: 1.0, USERS[-1]: 2.0, "7391": 3.0}
    own = {"name": "own", "owner": USERS[-2], "note": f"Ask {USERS[-3]}.", "boost": boost}
    own |= {"account": 9876543210, "target_user": 8264, "rank": 16, "mode": "fast"}
    base = BARE | {"steps": 2, "world": {"data": str(tmp_path / "ratings.csv"), "traits": 2}}
    later = {"schedule": {"2": {"recommender": {"backend": own}}}}
    layers = {
        "arm": {"arms": {"mf": {}, "own": {"recommender": {"backend": own}}, "later": later}},
        "component": {"sweep": {"recommender.backend": ["popular", own]}},
        "key": {
            "recommender": {"backend": own},
            "sweep": {f'recommender.backend.boost."{USERS[-4]}"': [1.0, 2.0]},
        },
    }
    for name, layer in layers.items():
        run = mira.run(base | layer, tmp_path / name, workers=1)
        assert not re.search(r"secret|9876543210|(?<![\d.])(7391|8264)\b", words(run))
        assert "secret" not in unpacked(run)
        assert "rank = 16" in words(run)
        assert 'mode = "fast"' in words(run)
        assert identify(run, re.search(f'owner = "({PSEUDONYM})', words(run))[1]) == USERS[-2]


@pytest.mark.usefixtures("registries")
def test_no_uncertain_setting_of_a_plug_in_shows_an_id(tmp_path, monkeypatch):
    @HOOKS.register("ban")
    class Ban(Settings):
        target_user: int = 0
        users: list[int] = []  # noqa: RUF012

    users = 7391, 8264, 5517, 6642, 9158
    rows = [f"{u},{i},{1 + (u + i) % 5}" for u in users for i in range(u % 7, 15)]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating", *rows]))
    uncertain = {
        "hooks": [[], ["ban"]],
        "hooks.ban.target_user": {"values": [7391, 8264]},
        "hooks.ban.users": [[5517], [6642, 9158]],
    }
    world = {"data": str(tmp_path / "ratings.csv"), "traits": 2}
    scenario = load_scenario(BARE | {"world": world, "uncertain": uncertain})
    manifest = new_manifest(scenario, mira.RealWorlds())
    run = MadeUp({(0, "default"): {"welfare": [1.0]}})
    run.manifest = manifest | {key: run.manifest[key] for key in ("design", "status")}
    flip = {"setting": "hooks.ban.users", "negative": "[5517]", "positive": "[6642, 9158]"}
    monkeypatch.setattr(MadeUp, "flips", pd.DataFrame([flip]))
    view = RunView(run)
    shown = json.dumps(view.manifest["scenario"]) + view.flips.to_csv()
    assert not re.search(rf"\b({'|'.join(map(str, users))})\b", shown)
    assert len(set(re.findall(PSEUDONYM, shown))) == len(users)


def test_an_address_that_names_a_group_has_a_pseudonym_in_every_figure(tmp_path):
    study, leads = private_study(tmp_path), USERS[:2]
    world = {"data": study["sweep"]["world.data"][0], "traits": 2}
    for key, kind, names in ("people", "user", USERS), ("catalogue", "item", range(40)):
        world[key] = str(tmp_path / f"{key}.csv")
        pd.DataFrame({kind: names, "lead": np.resize(leads, len(names))}).to_csv(
            world[key], index=False
        )
    tables = {"world": world, "groups": {"users": ["lead"], "items": ["lead"]}, "replicates": 2}
    arms = {"mf": {}, "random": {"recommender.backend": "random"}}
    run = mira.run(BARE | tables | {"arms": arms}, tmp_path / "run", workers=1)
    assert {"user-groups-gaps", "item-groups"} <= set(carried(run)["figures"])
    assert "secret" not in unpacked(run)
    chart = run.charts(group=f"lead={leads[0]}", metrics=["satisfaction"])["over-time"]
    assert set(drawn_rows(chart)["group"]) == {f"lead={Privacy(run.manifest).user(leads[0])}"}
    assert "secret" not in chart.to_json(validate=False)
    assert f"lead={leads[0]}" in set(RunView(run, ids=True).summary["group"])
