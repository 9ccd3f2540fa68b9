"""Limits on input, far above real use: MovieLens 32M is 0.9 GB and 32 million ratings."""

from mira.core.errors import MiraError

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 100_000_000,
    "cells": 500_000_000,
    "columns": 2_000,
    "files": 10_000,
    "genres": 2_000,
    "levels of packing": 3,
    "times its packed size": 200,
}
_HARMLESS_BYTES = 50_000_000


def check_limit(name: str, count: float, unit: str) -> None:
    """Refuse the file `name` if it has more of `unit`, a key of `LIMITS`, than is allowed."""
    if count > LIMITS[unit]:
        raise MiraError(f"{name} is over the limit of {LIMITS[unit]:,} {unit}.")


def check_unpacked(name: str, size: int, packed: int) -> None:
    """Ratings shrink about fivefold when packed; a zip bomb shrinks a thousandfold."""
    check_limit(name, size, "bytes")
    if size > _HARMLESS_BYTES:
        check_limit(f"{name}, unpacked,", size / max(packed, 1), "times its packed size")
