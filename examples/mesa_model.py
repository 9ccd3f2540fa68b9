"""Plain Mesa: a second type of agent, a DataCollector and batch_run."""

import mesa
import pandas as pd

from mira import Simulation

SCENARIO = {"steps": 8, "world.users": 200, "world.items": 150, "recommender.cycle": "direct"}


class Studio(mesa.Agent):
    """Now and then, publishes a film that suits a random user."""

    def __init__(self, model):
        super().__init__(model)
        self.films = []

    def step(self):
        if self.random.random() < 0.5:
            taste = self.rng.choice(self.model.people.tastes)
            self.films.append(self.model.items.publish(traits=taste / 2, provider=self.unique_id))


def studio_audience(model):
    """The number of users who took a studio's film in the latest step."""
    studios = model.agents.select(agent_type=Studio)
    films = {film for studio in studios for film in studio.films}
    return sum(agent.item in films for agent in model.agents if agent not in studios)


class Market(Simulation):
    """A simulation with studios, which shows one of their new films in each slate."""

    def __init__(self, studios=3, replicate=0, rng=None):
        super().__init__(SCENARIO | {"turnover.interleave": 1}, replicate=replicate, rng=rng)
        Studio.create_agents(self, studios)
        self.datacollector = mesa.DataCollector({"audience": studio_audience})
        self.datacollector.collect(self)

    def step(self):
        super().step()
        self.datacollector.collect(self)


def experiment():
    """Return a row for each number of studios, replicate and step."""
    parameters = {"studios": [0, 2, 6], "replicate": [0, 1]}
    rows = mesa.batch_run(Market, parameters, data_collection_period=1, display_progress=False)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(experiment().pivot_table("audience", index="Step", columns="studios"))
