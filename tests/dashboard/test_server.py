import pytest

from mira.cli import main
from mira.dashboard import server


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["dashboard", *arguments])
    assert stopped.value.code == 2
    (message,) = capsys.readouterr().err.splitlines()
    return message


def test_it_listens_on_loopback_and_refuses_a_port_in_use(capsys, monkeypatch):
    monkeypatch.setattr(server, "_NEEDED", ())
    with server.listen(0) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1"
        assert f"Cannot listen on port {port}" in refusal(capsys, "--port", str(port))
    assert "from 0 to 65535" in refusal(capsys, "--port", "70000")


def test_a_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.setattr(server, "_NEEDED", ["not_installed"])
    assert 'pip install ".[dashboard]"' in refusal(capsys, "--port", "0")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "stepz=3"], "stepz"),
        (["--arm", "lidaa"], "Did you mean 'lida'"),
        (["--set", "world.data=missing.csv"], "missing.csv"),
    ],
)
def test_a_bad_scenario_is_refused_before_any_server_starts(capsys, monkeypatch, arguments, cause):
    monkeypatch.setattr(server, "_NEEDED", ())
    assert cause in refusal(capsys, "--port", "0", *arguments)
