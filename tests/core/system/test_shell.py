import shlex
import sys

import pytest

from mira.core.system.shell import command_line


def test_a_suggested_command_survives_a_posix_shell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    words = ["mira", "my runs/it's", "--user=$a&b"]
    assert shlex.split(command_line(*words)) == words


@pytest.mark.parametrize(
    ("word", "in_powershell", "in_cmd"),
    [
        ("--step=1", "--step=1", "--step=1"),
        (r"my runs\it's", '"my runs\\it\'s"', '"my runs\\it\'s"'),
        ("--arm=a&b", '"--arm=a&b"', '"--arm=a&b"'),
        ("--user=$it's", "'--user=$it''s'", '"--user=$it\'s"'),
    ],
)
def test_a_suggested_command_is_quoted_for_windows(monkeypatch, word, in_powershell, in_cmd):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.delenv("PROMPT", raising=False)
    assert command_line(word) == in_powershell
    monkeypatch.setenv("PROMPT", "$P$G")
    assert command_line(word) == in_cmd
