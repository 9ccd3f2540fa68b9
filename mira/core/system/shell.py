"""Commands that a user can paste."""

import os
import re
import shlex
import sys


def command_line(*words: object) -> str:
    """A command to suggest, with each of `words` quoted for the user's shell."""
    quote = _quoted_on_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quoted_on_windows(word: str) -> str:
    """Double quotes suit cmd, PowerShell and Git Bash, but the last two expand $ and ` in them."""
    if re.fullmatch(r"[\w+=:./-]+", word):
        return word
    if re.search("[$`]", word) and "PROMPT" not in os.environ:  # Only cmd sets that variable.
        return "'" + word.replace("'", "''") + "'"
    return '"' + word.replace('"', '""') + '"'
