"""Learning from clicks (ours): they say what people want only beside what they passed over."""

from dataclasses import replace

import numpy as np

from mira.core.arrays import Ints, Rows
from mira.core.native.kernels import kernel
from mira.core.ratings import Ratings
from mira.core.scale import LIKES
from mira.core.streams import Stream, below, branch


def with_non_clicks(
    clicks: Ratings, per_click: int, stream: Stream, avoided: Ratings | None = None
) -> Ratings:
    """Each user's clicks as 1, followed by items that they did not click as 0.

    Those are drawn evenly and without repeats, as far as the catalogue reaches. `avoided` gives all
    of the users' clicks, where `clicks` is only a part.
    """
    rows, excluded = clicks.by_user, (clicks if avoided is None else avoided).by_user
    lengths = rows.lengths + np.minimum(per_click * rows.lengths, clicks.n_items - excluded.lengths)
    size = lengths.sum()
    both = Rows.packed(lengths, np.empty(size, np.int32), np.zeros(size, np.float32))
    _fill(both, rows, excluded, np.full(clicks.n_items, -1, np.int32), stream.key)
    users = both.owners()
    return replace(
        clicks, users=users, items=both.columns, values=both.values, scale=LIKES, times=None
    )


@kernel
def _fill(both: Rows, clicks: Rows, excluded: Rows, taken_by: Ints, key: np.uint64) -> None:
    """Fill the rows of `both`, one per user, by rejection sampling. taken_by: (items,) scratch."""
    for user in range(len(both.starts)):
        for entry in range(excluded.starts[user], excluded.ends[user]):
            taken_by[excluded.columns[entry]] = user
        at, attempt, own_key = both.starts[user], 0, branch(key, user)
        for entry in range(clicks.starts[user], clicks.ends[user]):
            both.columns[at], both.values[at] = clicks.columns[entry], 1
            at += 1
        while at < both.ends[user]:
            item = below(branch(own_key, attempt), len(taken_by))
            attempt += 1
            if taken_by[item] != user:
                both.columns[at], taken_by[item] = item, user
                at += 1
