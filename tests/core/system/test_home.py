import os
import subprocess
import sys
from pathlib import Path

import mira

PROGRAM = """
import pwd
pwd.getpwuid = lambda number: {}[number]

from mira.report import packing
from sample import answer

packing.user_cache_path("mira")
print(answer())
"""


def test_an_account_without_a_home_can_compute_and_draw_and_leaves_no_litter(tmp_path):
    kernel = "from mira.core.native.kernels import kernel\n@kernel\ndef answer():\n    return 42"
    (tmp_path / "sample.py").write_text(kernel)
    (tmp_path / "__pycache__").touch()  # No cache can be made here, not even by root.
    unset = "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    variables["PYTHONPATH"] = str(Path(mira.__file__).parents[1])
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.stdout == "42\n", done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"sample.py", "__pycache__"}
