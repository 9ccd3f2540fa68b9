"""Looking at a scenario's worlds before anything is run or written."""

import hashlib
import json
from typing import Any

import numpy as np

from mira.core.catalogue import Catalogue
from mira.core.clock import Clock
from mira.core.errors import MiraError
from mira.core.streams import Streams
from mira.experiment.code.isolation import isolated
from mira.experiment.fidelity import Account, Founders
from mira.learn.detector import FLAGGED, detector_for
from mira.modules.backends import HasUserVectors, class_of
from mira.modules.backends.cosine import CosineSettings
from mira.modules.backends.factorization import UpaSettings
from mira.modules.backends.wrapper import WrapperSettings
from mira.modules.rerankers.chain import require_suitable_rerankers
from mira.modules.retrieval.neighbour_index import needs_index
from mira.real_world.fit import RealWorld, RealWorlds
from mira.scenario import Scenario, Setup
from mira.simulation.observer import Observer
from mira.simulation.platform import require_servable
from mira.simulation.supply import renews
from mira.simulation.world import World


def preflight(
    scenario: Scenario, real_worlds: RealWorlds, account: Account | None = None
) -> list[dict[str, Any]]:
    """Facts about each different world, as the first replicate draws it. Bad data fails here.

    An `account` is told of each arm's people. Uncertain settings are tried at their extremes too,
    and add a world only for other data.
    """
    found: dict[str, dict[str, Any]] = {}
    starts: dict[str, Founders] = {}
    catalogues: dict[str, Catalogue] = {}
    for (cell, arm), setup in scenario.setups.items():
        if (key := _key(setup) + str(setup.world.preferences.table())) not in found:
            facts, starts[key], catalogues[key] = _examine(scenario, setup, real_worlds)
            found[key] = {"cell": cell, "arm": arm} | facts
        _require_needs(setup, found[key]["users"], real_worlds)
        _require_servable(setup, real_worlds)
        for phase in setup.phases.values():
            require_suitable_rerankers(phase.recommender.rerank, catalogues[key])
        if account:
            account.add(
                cell, arm, setup, starts[key], [own[cell, arm] for own in scenario.extremes]
            )
    worlds = list(found.values())
    tried = {_key(scenario.setups[w["cell"], w["arm"]]): w for w in worlds}
    for (cell, arm), setup in (pair for setups in scenario.extremes for pair in setups.items()):
        if (key := _key(setup)) not in tried:
            facts = tried[key] = _examine(scenario, setup, real_worlds)[0]
            if all(facts["sha256"] != world["sha256"] for world in worlds):
                worlds.append({"cell": cell, "arm": arm} | facts)
        _require_needs(setup, tried[key]["users"], real_worlds)
    return worlds


def _key(setup: Setup) -> str:
    """What makes a world, apart from the weights of its preference model."""
    world = setup.world.model_dump_json(exclude={"preferences"}), setup.world.preferences.name
    groups = {name: (c.share, c.members, c.style.name) for name, c in setup.cohorts.items()}
    networks = [phase.society.network.table() for phase in setup.phases.values()]
    creators = [(group.count, group.attribute) for group in setup.creators.values()]
    return f"{world} {groups} {networks} {setup.turnover} {setup.hooks} {creators} {renews(setup)}"


def _examine(
    scenario: Scenario, setup: Setup, real_worlds: RealWorlds
) -> tuple[dict[str, Any], Founders, Catalogue]:
    with isolated(setup, replicate=0):
        world = World(setup, Streams(setup.seed), real_worlds)
        Observer(setup, world, may_publish=scenario.has_hooks or scenario.has_creators)
        for phase in setup.phases.values():
            world.society.adopt(phase.society)
    real = None if setup.world.is_synthetic else real_worlds(setup.world)
    if isinstance(setup.trace.users, list):
        try:
            world.finder.find(setup.trace.users)
        except MiraError as error:
            raise MiraError(f"{scenario.source}: trace.users: {error}") from None
    ratings = world.data.ratings
    flagged = detector_for(ratings.scale).phi(ratings) >= FLAGGED
    present = world.people.present
    founders = {
        name: np.flatnonzero(present & (world.cohorts == number))
        for number, name in enumerate(setup.cohorts)
    }
    facts = {
        "data": str(setup.world.data),
        "sha256": real and real.data.digest(),
        "titles_and_times": real and _details_digest(real),
        "users": int(np.count_nonzero(present)),
        "items": int(np.count_nonzero(world.items.available)),
        "ratings": len(ratings),
        "clicks": ratings.scale.is_clicks,
        "renews": renews(setup),
        "has_genres": bool(world.data.catalogue.genres.any()),
        "cohorts": {
            name: {"users": len(members), "flagged": int(np.count_nonzero(flagged[members]))}
            for name, members in founders.items()
        },
    }
    return facts, Founders.of(world, real), world.start.catalogue


def _require_servable(setup: Setup, real_worlds: RealWorlds) -> None:
    real = None if setup.world.is_synthetic else real_worlds(setup.world)
    require_servable(setup, Clock.of(real.data.ratings) if real else Clock())


def _require_needs(setup: Setup, founders: int, real_worlds: RealWorlds) -> None:
    """Refuse a setup whose recommenders will come to need Faiss or labels that are missing."""
    last_steps = [*(step - 1 for step in list(setup.phases)[1:]), setup.steps]
    for phase, last in zip(setup.phases.values(), last_steps, strict=True):
        if not (recommender := phase.recommender).enabled:
            continue
        backend, n_users = (
            recommender.backend,
            founders + real_worlds.arrived(setup, "new_users", last),
        )
        if recommender.cycle.build().blueprint().neighbours:
            has_vectors = isinstance(class_of(backend), HasUserVectors)
            needs_index(
                "vectors" if has_vectors else "ratings", n_users, setup.step_length is not None
            )
        while isinstance(backend.settings, WrapperSettings):
            backend = backend.settings.inner
        if isinstance(backend.settings, CosineSettings):
            needs_index("ratings", n_users, setup.step_length is not None)
        if isinstance(backend.settings, UpaSettings):
            backend.settings.check_labels(setup.world.labels is not None)


def _details_digest(real: RealWorld) -> str:
    """Of what reaches traces, back ends and the truth, though `Dataset.digest` leaves it out."""
    data = real.data
    texts = data.catalogue.titles, data.catalogue.attributes, data.user_attributes
    digest = hashlib.sha256(json.dumps(texts).encode())
    if data.labels:
        digest.update(json.dumps(data.labels).encode())
    if real.selection:
        random = real.selection.random
        digest.update(random.users.tobytes() + random.items.tobytes() + random.values.tobytes())
    for column in *(data.shown or ()), *(data.repeated or ()):
        digest.update(column.tobytes())
    digest.update(b"" if data.ratings.times is None else data.ratings.times.tobytes())
    return digest.hexdigest()
