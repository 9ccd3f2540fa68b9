import json
import os
import socket
import subprocess
import sys

import pytest

import mira
from mira.core.errors import PluginError
from mira.modules.backends.baselines import Popular
from tests.experiment.runs import ROOT, SMALL, Watcher, differing, ratings_file, wait_for


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(mira.MiraError, match=r"pip install .\.\[cluster\]"):
        mira.run(SMALL, tmp_path, scheduler="unused")


@pytest.mark.slow
def test_a_scheduler_that_does_not_answer_is_one_error_and_nothing_is_written(tmp_path):
    pytest.importorskip("distributed")
    from dask import config

    with socket.socket() as mute, config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        mute.bind(("127.0.0.1", 0))
        with pytest.raises(mira.MiraError, match="Cannot reach"):
            mira.run(SMALL, tmp_path / "run", scheduler=f"127.0.0.1:{mute.getsockname()[1]}")
    assert not (tmp_path / "run").exists()


@pytest.fixture
def dask(tmp_path):
    """Starts `dask COMMAND` on loopback."""
    pytest.importorskip("distributed")
    started = []

    def begin(*words):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        env = os.environ | {"PYTHONPATH": str(ROOT), "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        line = [sys.executable, "-m", "dask", *words, *local]
        started.append(subprocess.Popen(line, cwd=tmp_path, env=env | {"TMPDIR": str(tmp_path)}))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_and_sees_no_input_gives_the_same_files(tmp_path, dask):
    inputs = [ratings_file(tmp_path), tmp_path / "members.txt", tmp_path / "edges.csv"]
    inputs[2].write_text("".join(f"u{user},u{user + 1}\n" for user in range(29)))
    society = {"network": {"name": "file", "path": str(inputs[2])}, "word_of_mouth": 0.5}
    inputs[1].write_text("u1\nu2\n")
    cohorts = {"few": {"members": str(inputs[1])}, "rest": {}}
    scenario = SMALL | {"world": {"data": str(inputs[0])}, "cohorts": cohorts, "society": society}
    mira.run(scenario, tmp_path / "local", workers=1)

    dask("scheduler", "--port", "0", "--scheduler-file", (card := tmp_path / "scheduler.json"))
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address, workers = json.loads(card.read_text())["address"], []

    class Saboteur(Watcher):
        def note(self, message):
            if not workers:
                for path in inputs:
                    path.unlink()
                line = "worker", address, "--nthreads", "1", "--no-nanny"
                workers.extend(dask(*line) for _ in range(2))

    watcher = Saboteur(8, lambda: workers[0].kill())
    mira.run(scenario, tmp_path / "far", scheduler=address, checkpoint_every=0, progress=watcher)
    assert workers[0].wait(10) != 0
    assert differing(tmp_path / "local", tmp_path / "far") == []


@pytest.mark.slow
def test_a_plug_in_that_breaks_its_contract_frees_the_cluster(tmp_path, dask, backends):
    @backends.register("broken")
    class Broken(Popular):
        def learn(self, ratings):
            raise PluginError("broken gave NaN.")

    dask("scheduler", "--port", "0", "--scheduler-file", (card := tmp_path / "scheduler.json"))
    wait_for(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    dask("worker", address, "--nthreads", "2", "--no-nanny")
    arms = {"mf": {}, "broken": {"recommender.backend": "broken"}}
    endless = SMALL | {"arms": arms, "steps": 1_000_000, "replicates": 1}
    with pytest.raises(PluginError, match="broken gave NaN"):
        mira.run(endless, tmp_path / "run", scheduler=address, checkpoint_every=1000)
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        wait_for(
            lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values()),
            30,
        )
