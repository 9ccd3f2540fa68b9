import pytest

from mira.core.errors import MiraError
from mira.scenario import load_scenario


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("path", [r"'data\ratings.csv'", r'"data\\ratings.csv"'])
def test_a_file_saved_on_windows_works(tmp_path, encoding, path):
    (tmp_path / "a.toml").write_bytes(f'name = "Zoë"\r\nworld.data = {path}\r\n'.encode(encoding))
    setup = load_scenario(tmp_path / "a.toml").first
    assert (setup.name, setup.world.data) == ("Zoë", tmp_path / "data/ratings.csv")


REFUSED = {
    "an invalid escape": (r'world.data = "C:\Users\me.csv"', "forward slashes"),
    "a valid escape": (r'world.data = "data\ratings.csv"', "forward slashes"),
    "one in a sweep": (r'sweep."world.data" = ["a\new.csv"]', "forward slashes"),
    "curly quotes": ("name = \u201ca\u201d", "straight quotes"),
    "a long number": ("seed = " + "1" * 5000, "not valid TOML"),
    "a long key": ("a." * 400_000 + "a = 1", "32 levels"),
    "a long quoted key": ('"' + "a." * 400_000 + 'a" = 1', "32 levels"),
    "deep lists": ("a = " + "[" * 40 + "]" * 40, "32 levels"),
    "very deep tables": ("a = " + "{a = " * 100_000, "32 levels"),
    "a large file": ("#" * 1_000_001, "1,000,000 bytes"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_says_what_to_do(tmp_path, name):
    (tmp_path / "a.toml").write_text(REFUSED[name][0], "utf-8")
    with pytest.raises(MiraError, match=REFUSED[name][1]):
        load_scenario(tmp_path / "a.toml")


def test_a_scenario_pasted_from_a_web_page_is_read_or_its_odd_space_named(tmp_path):
    (path := tmp_path / "pasted.toml").write_text("```toml\nsteps = 3\n```\n")
    assert load_scenario(path).first.steps == 3
    path.write_text("steps =\u00a03\n", "utf-8")
    with pytest.raises(MiraError, match=r"line 1.*no-break"):
        load_scenario(path)
