"""From the ids in a scenario and its files to the rows of one replicate's users."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mira.core.arrays import NOTHING, Array, Bools, Ints
from mira.core.dataset import Dataset
from mira.core.errors import MiraError
from mira.data.user_lists import read_members, read_ties
from mira.learn.people.clones import original_id


@dataclass(frozen=True)
class UserFinder:
    """`rows` has the users of a sample of `whole`. An id may name someone whom it leaves out."""

    rows: Mapping[str, int]
    whole: Dataset
    has_clones: bool
    say: Callable[[int, str], None]
    """Takes a logging level and a notice, which is the same for every sample."""

    def find(self, ids: list[str]) -> Ints:
        """The rows of ids, with NOTHING for those outside the sample. An unknown id is an error."""
        self.whole.find_users(map(self._original, self._unknown(ids, self._are_known(ids))))
        return self._rows(ids)

    def members(self, path: Path) -> Ints:
        """The rows of the sample's users that a file lists."""
        ids = read_members(path)
        known = self._are_known(ids)
        unknown = self._unknown(ids, known)
        if not known.any():
            raise MiraError(f"{path} lists none of the users: {self._contrast(unknown)}")
        self.say(logging.INFO, f"Read {path}: {len(ids):,} members.")
        if unknown:
            self.say(
                logging.WARNING,
                f"{path}: left out {len(unknown):,} of {len(ids):,} members who are not among the "
                f"users, such as {unknown[0]!r:.60}.",
            )
        rows = self._rows(ids)
        return rows.compress(rows != NOTHING)

    def ties(self, path: Path) -> tuple[Ints, Array]:
        """The ties of a file within the sample: (ties, 2) rows, and their weights."""
        ids, pairs, weights, columns = read_ties(path)
        known = self._are_known(ids)
        unknown, usable = self._unknown(ids, known), known[pairs].all(axis=1)
        if not usable.any():
            raise MiraError(f"{path} has no tie between two users: {self._contrast(unknown)}")
        self.say(logging.INFO, f"Read {path}: {len(pairs):,} ties; columns {columns}.")
        if unknown:
            self.say(
                logging.WARNING,
                f"{path}: left out {np.count_nonzero(~usable):,} of {len(pairs):,} ties, as they "
                f"name people who are not among the users: {len(unknown):,} in all, such as "
                f"{unknown[0]!r:.60}.",
            )
        rows = self._rows(ids)[pairs]
        inside = (rows != NOTHING).all(axis=1)
        return rows[inside], weights[inside]

    def _rows(self, ids: list[str]) -> Ints:
        return np.array([self.rows.get(user, NOTHING) for user in ids], np.int32)

    def _original(self, user: str) -> str:
        return original_id(user) if self.has_clones else user

    def _are_known(self, ids: list[str]) -> Bools:
        index = self.whole.user_index
        return np.array([user in index or self._original(user) in index for user in ids], bool)

    @staticmethod
    def _unknown(ids: list[str], known: Bools) -> list[str]:
        return list(dict.fromkeys(ids[at] for at in np.flatnonzero(~known)))

    def _contrast(self, unknown: list[str]) -> str:
        theirs, ours = (", ".join(map(repr, ids[:3])) for ids in (unknown, self.whole.user_ids))
        return f"it has ids such as {theirs:.200}, and the users are such as {ours:.200}."
