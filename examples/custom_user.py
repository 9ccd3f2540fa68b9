"""Your own kind of user beside an ordinary cohort, watched with Mesa's DataCollector."""

import mesa
import pandas as pd

from mira import Simulation, User

SCENARIO = {
    "steps": 10,
    "world": {"users": 200},
    "cohorts": {"loyal": {"share": 0.2}, "ordinary": {"share": 0.8}},
    "recommender": {"cycle": "direct"},
}
GENRE = "Comedy"


class Loyal(User):
    """Takes a comedy whenever one is shown, and never gives it under four stars."""

    def choose(self, slate: list[str]) -> str | None:
        comedies = [item for item in slate if GENRE in self.genres(item)]
        return max(comedies, key=self.affinity) if comedies else super().choose(slate)

    def rate(self, item: str) -> float:
        usual = super().rate(item)
        return max(usual, 4) if GENRE in self.genres(item) else usual


def took_comedy(user: User) -> bool:
    return user.item is not None and GENRE in user.genres(user.item)


def collect() -> pd.DataFrame:
    """A row for each user and step."""
    simulation = Simulation(SCENARIO, user_classes={"loyal": Loyal})
    reporters = {name: name for name in ("cohort", "rating", "satisfaction")}
    collector = mesa.DataCollector(agent_reporters=reporters | {"comedy": took_comedy})
    while simulation.running:
        simulation.step()
        collector.collect(simulation)
    return collector.get_agent_vars_dataframe()


if __name__ == "__main__":
    print(collect().groupby("cohort").mean().round(2))
