"""Auditing a ranker that only takes events and returns slates, on people made from its own log:

python audit_ranker.py ratings.csv audit
"""

import sys
from collections import Counter, defaultdict

import mira
from mira.plugins import BACKENDS, EventRanker


@BACKENDS.register("watched-next")
class WatchedNext(EventRanker):
    """What other people liked after the user's latest like. Put calls to your own ranker here."""

    def __init__(self, settings, context):
        super().__init__(settings, context)
        self.latest, self.followers = {}, defaultdict(Counter)

    def observe(self, events):
        """Count which like follows which."""
        for user, item, rating in events:
            if rating >= self.context.scale.liked:
                self.followers[self.latest.get(user)][item] += 1
                self.latest[user] = item

    def recommend(self, user, count, excluded):
        """Return item ids, best first. MIRA skips those in `excluded`."""
        return [item for item, _ in self.followers[self.latest.get(user)].most_common()]


def audit(log, out, steps=20):
    """Run the ranker against `popular` on people made from `log`, and return the run."""
    arms = {name: {"recommender.backend": name} for name in ("popular", "watched-next")}
    scenario = {"steps": steps, "world.data": log, "arms": arms}
    return mira.run(scenario | {"recommender": {"cycle": "direct", "retrain_every": 1}}, out)


if __name__ == "__main__":
    summary = audit(*sys.argv[1:3]).summary.query("arm == 'watched-next' and group == 'all'")
    print(summary[["metric", "mean", "diff", "diff_low", "diff_high"]].to_string(index=False))
