"""Running the code blocks of a manual's page as a reader would, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

from mira.scenario import load_scenario


def blocks(text):
    """(language, code), with Python blocks that follow each other joined into one program."""
    found = []
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "python" and found and found[-1][0] == "python":
            found[-1][1] += code
        elif language in ("sh", "python", "toml"):
            found.append([language, code])
    return found


def run_blocks(text, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in blocks(text):
        if language == "toml":
            (folder / "scenario.toml").write_text(code, "utf-8")
            load_scenario(folder / "scenario.toml")
            continue
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
