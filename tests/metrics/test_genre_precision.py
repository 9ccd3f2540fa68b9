from collections import Counter

import numpy as np

from mira.core.arrays import NOTHING
from mira.core.ratings import Ratings
from mira.core.scale import FIVE_STARS
from mira.core.streams import Streams
from mira.learn.ranking.tie_break import TieBreak
from mira.metrics.genre_precision import GenrePrecision


def six_commonest(things, draws):
    counts = Counter(things)
    return set(sorted(counts, key=lambda thing: (-counts[thing], draws[thing]))[:6])


def test_the_three_readings_agree_with_plain_counting():
    rng = np.random.default_rng(0)
    genres, stars = rng.random((80, 9)) < 0.2, rng.integers(0, 6, (12, 80))
    stars[0], stars[1, 3:] = 1, 0
    users, items = np.nonzero(stars)
    ratings = Ratings.collect(users, items, stars[users, items], stars.shape, FIVE_STARS)
    lists = rng.integers(0, 80, (12, 7)).astype(np.int32)
    lists[:, 5:] = NOTHING
    stream, set_of = Streams()("ties"), np.unique(genres, axis=0, return_inverse=True)[1].ravel()
    draws = TieBreak.among(80, stream).places(np.arange(12), np.arange(80)[None])
    found = GenrePrecision(ratings, genres, stream).of(np.arange(12, dtype=np.int32), lists)
    for user in range(12):
        liked, shown = genres[stars[user] >= 4], genres[lists[user, :5]]
        hits = shown[:, list(six_commonest(np.nonzero(liked)[1], draws[user]))].sum(axis=1)
        sets = six_commonest(set_of[(stars[user] >= 4) & genres.any(axis=1)], draws[user])
        expected = [
            (hits > 0).mean(),
            np.mean([set_of[i] in sets for i in lists[user, :5]]),
            hits.mean() / 6,
        ]
        ours = [found[reading][user] for reading in ("any", "combination", "share")]
        np.testing.assert_allclose(ours, expected if liked.any() else np.nan)
