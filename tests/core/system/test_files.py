import csv

import pytest

from mira.core.system.files import atomic, escape_formula, save_csv


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "kept").write_text("old")

    def write():
        with atomic(path) as partial:
            partial.write_text("new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept", "old")]


def test_csv_keeps_text_in_its_cell_and_defuses_only_formulas(tmp_path):
    texts = ["=1+1", "-1e3", "@a", "007", "a\r=b", 'a,"\n']
    save_csv(tmp_path / "t.csv", ["+x"], [[escape_formula(text)] for text in texts])
    with (tmp_path / "t.csv").open(newline="") as stream:
        cells = [cell for (cell,) in csv.reader(stream)]
    assert cells == ["'+x", "'=1+1", "-1e3", "'@a", *texts[3:]]
