"""The published codelet: the user's own genre cluster."""

import numpy as np

from mira.core.arrays import NOTHING, Floats, Ints, Rows
from mira.core.native.kernels import kernel, parallel_rows
from mira.core.settings import Settings
from mira.learn.ranking.candidates import gather, look_up
from mira.modules.codelets.protocol import CODELETS, nominating
from mira.modules.messages import Scene
from mira.modules.mind import Mind
from mira.modules.proposal import Proposal
from mira.modules.retrieval.genre_clusters import Clusters, GenreSets, nearest_centre


@CODELETS.register("cluster", nominating(5))
class ClusterCodelet:
    """The neighbours' unseen items in the user's own genre cluster.

    Ours: the user's cluster is the one nearest to most of the items that they rated, and a short
    list goes on with the next such cluster. Beside other codelets, its evidence is membership.
    """

    def __init__(self, settings: Settings, mind: Mind) -> None:
        self.memory, self.genre_sets = mind.memory, GenreSets.of(mind.context.catalogue.genres)

    def propose(self, scene: Scene, count: int) -> Proposal:
        pool, clusters, percept = scene.neighbours.pool, scene.clusters, scene.percept
        assert clusters is not None
        votes, counts = np.zeros_like(clusters.sizes), np.zeros(len(scene.users), np.int32)
        places, tiers = np.empty_like(pool.items), np.empty_like(pool.items)
        inputs = pool.items, clusters, self.genre_sets, percept.rated, percept.barred, count
        parallel_rows(_focus, len(counts), 5 * places.size, *inputs, votes, counts, places, tiers)
        width = counts.max(initial=0)
        real = np.arange(width) < counts[:, None]
        places, tiers = np.where(real, places[:, :width], NOTHING), tiers[:, :width] * real
        items, scorer = gather(pool.items, places), self.memory.scorer
        evidence = scorer.score(scene.users, items) if scorer else gather(pool.means, places)

        def membership(others: Ints) -> Floats:
            return look_up(others, Rows.of_table(items, (tiers == 0).astype(np.float32)))

        def voters(row: int, item: int) -> tuple[Ints, Floats]:
            """The user's items in the cluster of `item`, the best rated counting most."""
            span = percept.rated.span(row)
            rated, ratings = percept.rated.columns[span], percept.rated.values[span]
            homes = np.array([self._home(clusters, row, one) for one in [item, *rated]])
            worth = ratings - np.float32(self.memory.ratings.scale.low - 1)
            return rated, worth * (homes[1:] == homes[0]) * (item in items[row])

        return Proposal(
            items, evidence, membership, voters, tiers, gather(pool.raters, places), votes
        )

    def _home(self, clusters: Clusters, row: int, item: int) -> int:
        members, genre_set = self.genre_sets.members, self.genre_sets.of_item[item]
        return nearest_centre(members, genre_set, clusters.centres[row], clusters.offsets[row])


@kernel
def _focus(
    first: int,
    last: int,
    pooled: Ints,
    clusters: Clusters,
    sets: GenreSets,
    rated: Rows,
    barred: Rows,
    wanted: int,
    votes: Ints,
    counts: Ints,
    places: Ints,
    tiers: Ints,
) -> None:
    """Find `counts` places in each pool, and the tier of each: its cluster's rank by `votes`.

    pooled, places and tiers: (users, pool); votes: (users, clusters); counts: (users,).
    """
    seen_in = np.full(len(sets.of_item), NOTHING, np.int32)
    found = np.empty(pooled.shape[1] + 1, np.int32)
    for row in range(first, last):
        size = clusters.sizes[row].sum()
        if not size:
            continue
        centres, offsets = clusters.centres[row], clusters.offsets[row]
        for item in barred.columns[barred.starts[row] : barred.ends[row]]:
            seen_in[item] = row
        for item in rated.columns[rated.starts[row] : rated.ends[row]]:
            votes[row, nearest_centre(sets.members, sets.of_item[item], centres, offsets)] += 1
        waiting, count = votes[row].copy(), 0
        for tier in range(len(waiting)):
            cluster = waiting.argmax()
            waiting[cluster] = -1
            for place in range(size):
                # Written always and kept if wanted, since a branch here could not be predicted.
                found[count] = place
                count += (clusters.labels[row, place] == cluster) & (
                    seen_in[pooled[row, place]] != row
                )
            for at in range(counts[row], count):
                places[row, at], tiers[row, at] = found[at], tier
            counts[row] = count
            if count >= wanted:
                break
