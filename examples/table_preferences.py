"""A preference model that is a plain table, with no factors:

world.preferences = { name = "table", path = "table.csv" }

The CSV has a column `user` and then one for each item. An empty cell is indifference.
"""

from pathlib import Path

import pandas as pd

from mira.plugins import PREFERENCES, PreferenceModel, Settings


class TableSettings(Settings):
    path: Path | None = None
    """The table. Without one, everybody is indifferent."""


@PREFERENCES.register("table", TableSettings)
class Table(PreferenceModel):
    """Looks up how much each user enjoys each item."""

    STATE = ()

    def __init__(self, settings, people):
        """MIRA builds it again when users or items arrive, so `values` always has them all."""
        table = pd.DataFrame()
        if settings.path:
            table = pd.read_csv(settings.path, dtype={"user": str}).set_index("user")
        table = table.reindex(index=people.ids, columns=people.items.catalogue.ids)
        self.values = table.astype(float).fillna(0).to_numpy()

    def affinity(self, people, users, items):
        """`items` has an entry, or a row, for each of `users`."""
        return self.values[users if items.ndim == 1 else users[:, None], items]
