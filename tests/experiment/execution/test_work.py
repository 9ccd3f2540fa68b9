"""A unit in stretches, as a Dask worker runs it."""

import pytest

import mira
from mira.experiment.execution.payload import Payload, unpack
from mira.experiment.execution.work import Work
from mira.experiment.storage.checkpoints import Checkpoint
from mira.real_world.fit import RealWorlds
from mira.scenario import load_scenario
from tests.experiment.runs import SMALL


@pytest.fixture
def work(tmp_path):
    (tmp_path / "ties.csv").write_text("".join(f"{user},{user + 1}\n" for user in range(1, 20)))
    network = {"name": "file", "path": str(tmp_path / "ties.csv")}
    scenario = load_scenario(SMALL | {"society": {"network": network, "word_of_mouth": 0.5}})
    return Work(scenario, RealWorlds(), checkpoint_every=0)


def stretch(work, checkpoint):
    steps = []
    return work.advance(checkpoint, work.scenario.unit(), steps.append, once=True), steps


def test_a_worker_that_cannot_see_a_named_file_goes_on_from_anothers_state(work, tmp_path):
    payload, checkpoint = Payload.of(work, with_files=True), Checkpoint(tmp_path / "unit", {})
    assert stretch(work, checkpoint) == (False, [1])
    (tmp_path / "ties.csv").unlink()
    assert stretch(unpack(payload), checkpoint) == (False, [2])


def test_a_unit_whose_state_is_refused_runs_to_its_end(work, tmp_path, monkeypatch, caplog):
    def refuse(_, path):
        raise mira.MiraError(f"{path} is refused.")

    monkeypatch.setattr(mira.Simulation, "restore", refuse)
    assert stretch(work, checkpoint := Checkpoint(tmp_path / "unit", {})) == (False, [1])
    assert stretch(work, checkpoint) == (True, [1, 2, 3, 4, 5, 6])
    assert "is refused. Its unit starts again." in caplog.text
