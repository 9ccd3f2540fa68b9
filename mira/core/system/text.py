"""Turning the bytes of people's files into text. Nothing is detected, so nothing is misread."""

import codecs
import io
import re
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from mira.core.errors import MiraError

_FENCE = re.compile(r"(?<![^\r\n]) *(```|~~~)[`~\w ]*[\t;,]*(?![^\r\n])")
_SAVE_AS = 'Save it as UTF-8: "CSV UTF-8" in Excel, or Encoding under Save As in Notepad.'


def decode(
    name: str, content: bytes, encoding: str | None = None, setting: str | None = None
) -> tuple[str, str]:
    """The text, and the encoding used: that of a byte-order mark, or else the one declared.

    `setting` names the setting that declares it, if there is one.
    """
    codec, advice = codecs.lookup(encoding or "utf-8"), _SAVE_AS
    if setting:
        advice = (
            f"Set `{setting}`: cp1252 is usual for files from Windows, and utf-16 for "
            "'Unicode text'."
        )
    try:
        text, used = webencodings.decode(
            content, webencodings.Encoding(codec.name, codec), "strict"
        )
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MiraError(
            f"{name}, line {line}: the byte {error.object[error.start]:#x} is not "
            f"{encoding or error.encoding} text. {advice}"
        ) from None
    if "\0" in text:
        raise MiraError(f"{name} is not {used.name} text. {advice}")
    return text, used.name


def without_fences(text: str) -> str:
    """Text copied from a chat or a README, with the lines of its code fences left empty."""
    return _FENCE.sub("", text) if "`" in text or "~" in text else text


def read_text(path: Path, name: str) -> str:
    """A file in UTF-8 or with a byte-order mark, with every kind of line end as a newline."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise MiraError(f"{name} cannot be read: {error.strerror}.") from None
    return io.StringIO(decode(name, content)[0], newline=None).read()
