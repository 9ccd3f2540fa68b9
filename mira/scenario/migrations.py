"""Keeping the meaning of scenario files that an earlier release wrote."""

from pathlib import Path

from mira.core.formats import FORMAT
from mira.core.overrides import Leaves
from mira.scenario.defaults import cohort_tables
from mira.scenario.run_copy import manifest_beside
from mira.scenario.schema import SYNTHETIC, Setup


def unmarked_format(path: Path) -> int:
    """Return the format of a scenario file that has no `format` key.

    Format 1 wrote none, so the manifest of its run speaks for it. Any other such file is a user's
    own, and takes the present defaults.
    """
    return 1 if manifest_beside(path).get("format") == 1 else FORMAT


def old_defaults(format: int, leaves: Leaves) -> Leaves:
    """Return the values that give a file of that format its old behaviour where it is silent."""
    defaults: Leaves = {}
    if format < 2:
        defaults["raw_metrics",] = True
        defaults["recommender", "cycle", "name"] = "lida"
        defaults["recommender", "cycle", "learning", "hidden"] = "random"
        defaults["recommender", "cycle", "budget", "enabled"] = False
        defaults["recommender", "cycle", "codelets", "association", "dense"] = 2500
        defaults["recommender", "cycle", "codelets", "liking", "dense"] = 2500
        for codelet in "trend", "sequence":
            defaults["recommender", "cycle", "codelets", codelet, "enabled"] = False
        defaults["recommender", "backend", "prior"] = 2.5
        defaults["recommender", "backend", "least_updates"] = 0
        defaults["recommender", "backend", "sample_above"] = 0
        defaults["world", "preferences", "name"] = "factors"
        if "camps" in (leaves.get(("world", "tastes")), leaves.get(("world", "tastes", "name"))):
            defaults["world", "tastes", "along"] = "random"
        defaults["turnover", "new_items"], defaults["turnover", "item_lifetime"] = 0.0, 0
        if leaves.get(("society", "network", "name")) == "file":
            defaults["society", "network", "directed"] = False
        for cohort in cohort_tables(leaves):
            defaults[*cohort, "mood"] = "satisfaction"
            defaults[*cohort, "drift", "anchor"] = 0.0
            if leaves.get((*cohort, "drift", "name"), "assimilation") == "assimilation":
                defaults[*cohort, "drift", "rate"] = 0.1
            if leaves.get((*cohort, "churn", "name")) == "unhappy":
                defaults[*cohort, "churn", "threshold"] = 0.5
        if leaves.get(("world", "data"), SYNTHETIC) != SYNTHETIC:
            defaults["world", "redraw"] = False
            defaults["world", "missing"] = []
            if not any(key[:2] == ("world", "events") for key in leaves):
                defaults["world", "events"] = "taken"
        else:
            defaults["world", "catalogue_axis"] = "genres"
    return defaults


def old_reserves(format: int, setup: Setup) -> Leaves:
    """Return the reserves of a file of that format. Format 1 drew all arrivals at the start."""
    if format >= 2:
        return {}
    counts = {kind: setup.arrived(f"new_{kind}", setup.steps) for kind in ("users", "items")}
    return {("turnover", f"reserved_{kind}"): count for kind, count in counts.items() if count}
