"""Batch systems' memory limits, and disks that cannot lock."""

import errno
import os

import pytest

import mira
from mira.experiment import memory
from mira.experiment.storage.folder import writing
from tests.experiment.runs import SMALL, differing

JOB = "slurm/uid_7/job_9"


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        (f"0::/{JOB}/step_0", {f"{JOB}/memory.max": 400, f"{JOB}/step_0/memory.max": "max"}, 400),
        (f"0::/{JOB}", {f"{JOB}/memory.max": 400, "slurm/memory.high": 300}, 300),
        (
            f"5:cpu,cpuacct:/other\n4:memory:/{JOB}/step_0\n0::/",
            {
                f"memory/{JOB}/memory.limit_in_bytes": 200,
                "memory/other/memory.limit_in_bytes": 1,
                "memory/memory.limit_in_bytes": 2**63,
            },
            200,
        ),
        ("4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": 100}, 100),
        ("0::/mine", {"mine/memory.max": "max", "theirs/memory.max": 1}, None),
    ],
)
def test_the_least_limit_along_the_process_s_own_cgroup_counts(tmp_path, groups, files, limit):
    files = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, value in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert min(memory.cgroup_limits(tmp_path), default=None) == limit


@pytest.mark.parametrize(
    ("variables", "mebibytes"),
    [
        ({"MEM_PER_NODE": "4096", "CPUS_ON_NODE": "8"}, [4096]),
        ({"MEM_PER_CPU": "500", "CPUS_ON_NODE": "8", "CPUS_PER_TASK": "2"}, [4000]),
        ({"MEM_PER_CPU": "500"}, [500]),
        ({"MEM_PER_GPU": "500", "GPUS_ON_NODE": "2"}, [1000]),
        ({"MEM_PER_NODE": "0", "JOB_NAME": "mine"}, []),
    ],
)
def test_slurm_s_variables_give_a_limit(variables, mebibytes):
    environment = {f"SLURM_{name}": value for name, value in variables.items()}
    assert [limit / 2**20 for limit in memory.slurm_limits(environment)] == mebibytes


def test_a_run_that_exceeds_its_job_s_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "300")
    with pytest.raises(mira.MiraError, match=r"0\.3 GB is available"):
        mira.run(SMALL, tmp_path)


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_without_flock_gets_a_message_and_still_one_writer(
    undisturbed, tmp_path, monkeypatch, caplog, number
):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    with writing(tmp_path), pytest.raises(mira.MiraError, match=r"has ended, delete .*\.writing"):
        mira.run(SMALL, tmp_path)
    with caplog.at_level("INFO", "mira"):
        mira.run(SMALL, tmp_path)
    assert "cannot lock files" in caplog.text
    assert differing(undisturbed.folder, tmp_path) == []
