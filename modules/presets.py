"""The recommender's settings, and the presets that configure its modules."""

from collections.abc import Mapping
from typing import Annotated, Any, Protocol, Self, TypeVar

from pydantic import Field, create_model, field_serializer, field_validator, model_validator

from mira.core.guard import Checks, instance
from mira.core.registry import Component, Registry
from mira.core.settings import Settings, invalid, is_builtin
from mira.modules import (  # noqa: F401  (importing a module registers it)
    attention,
    declarative_memory,
    episodic_memory,
    global_workspace,
    pam,
    procedural_memory,
    sensory_memory,
    workspace,
)
from mira.modules.backends import BACKENDS, Backend, tags_of
from mira.modules.backends.forgetting import Forgetting
from mira.modules.backends.protocol import declared_tags
from mira.modules.blueprint import (
    Blueprint,
    BudgetSettings,
    CompetitionSettings,
    EpisodicSettings,
    LearningSettings,
    Mechanism,
    PamSettings,
    SchemeSettings,
)
from mira.modules.codelets import CODELETS, STANDARD_CODELETS, Codelet
from mira.modules.mind import MODULES as MODULES
from mira.modules.mind import STANDARD
from mira.modules.rerankers import RERANKERS, Reranker

Switchable = TypeVar("Switchable", bound=Mechanism)


class Preset(Protocol):
    """Settings that configure the modules."""

    def blueprint(self) -> Blueprint:
        """Return the codelets and mechanisms that run."""


class PresetChecks(Checks):
    """What a third party's preset must return."""

    def blueprint(self, result: Any) -> Any:
        """Require a `Blueprint`."""
        instance(result, Blueprint)
        return result


CYCLES: Registry[Preset] = Registry("cycle", PresetChecks)


@CYCLES.register("lida")
class Lida(Settings):
    """Ours: LIDA's dynamics, in which codelets form coalitions and learn from outcomes."""

    neighbours: int = Field(30, ge=1, le=1000)
    """Similar users whose items are pooled."""
    clusters: int = Field(8, ge=1, le=256)
    """K, the number of genre clusters."""
    pam: PamSettings = Field(default_factory=PamSettings)
    """Genre nodes that ratings excite."""
    episodic: EpisodicSettings = Field(default_factory=EpisodicSettings)
    """Transient episodic memory."""
    codelets: dict[str, Annotated[Component[Codelet], CODELETS]] = Field(default_factory=dict)
    """A table of settings per codelet. Naming one that is not standard adds it."""
    competition: CompetitionSettings = Field(default_factory=CompetitionSettings)
    """Coalitions, ignition and the broadcast."""
    learning: LearningSettings = Field(default_factory=LearningSettings)
    """How the codelets' weights are learned."""
    schemes: SchemeSettings = Field(default_factory=SchemeSettings)
    """Procedural schemes and action selection."""
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    """Less work for evidence that cannot have changed, and for codelets of little weight."""

    def blueprint(self) -> Blueprint:
        """Return the codelets and mechanisms that are switched on."""
        codelets = {name: codelet for name, codelet in self.codelets.items() if _is_on(codelet)}
        return Blueprint(
            codelets,
            block=1024 if self.budget.enabled else 256,
            neighbours=self.neighbours if {"neighbours", "cluster"} & set(codelets) else 0,
            clusters=self.clusters if "cluster" in codelets else 0,
            needs_genres=True,
            pam=_if_on(self.pam),
            episodic=_if_on(self.episodic),
            competition=self.competition,
            learning=self.learning,
            schemes=_if_on(self.schemes),
            budget=_if_on(self.budget),
        )

    @field_validator("codelets", mode="before")
    @classmethod
    def _name_codelets(cls, tables: Any) -> Any:
        if not isinstance(tables, Mapping):
            return tables
        given: dict[str, Any] = {name: {} for name in STANDARD_CODELETS} | dict(tables)
        # A plug-in's codelet need not have the setting `enabled`, and is on without it.
        given = {name: {} if table is True else table for name, table in given.items()}
        return {
            name: {"name": name, **(table if isinstance(table, Mapping) else {"enabled": table})}
            for name, table in given.items()
        }

    @field_serializer("codelets")
    def _unname_codelets(self, codelets: dict[str, Component[Codelet]]) -> dict[str, Any]:
        return {
            n: c.settings.model_dump(mode="json", exclude_none=True) for n, c in codelets.items()
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(map(_is_on, self.codelets.values())):
            raise invalid("at least one must be enabled.", "codelets")
        return self


@CYCLES.register("paper")
class Paper(Settings):
    """The published cycle: neighbours' items in the user's genre cluster compete."""

    neighbours: int = Field(10, ge=1, le=1000)
    """Similar users whose items are pooled."""
    clusters: int = Field(8, ge=1, le=256)
    """K, the number of genre clusters."""

    def blueprint(self) -> Blueprint:
        """Return the cluster codelet alone."""
        codelets = {"cluster": CODELETS.choose("cluster")}
        return Blueprint(codelets, 256, self.neighbours, self.clusters, needs_genres=True)


@CYCLES.register("direct")
class Direct(Settings):
    """The traditional recommender: the unseen items that its model scores highest."""

    def blueprint(self) -> Blueprint:
        """Return the back end's codelet alone."""
        return Blueprint({"backend": CODELETS.choose("backend")}, block=8192)


_SLOTS: dict[str, Any] = {
    slot: (
        Annotated[Component[Any], registry],
        Field(STANDARD, description="A registered replacement for this module."),
    )
    for slot, registry in MODULES.items()
}
ModuleChoices: Any = create_model("ModuleChoices", __base__=Settings, **_SLOTS)


class RecommenderSettings(Settings):
    """The table [recommender]: all that a `Cycle` is built from."""

    cycle: Annotated[Component[Preset], CYCLES] = CYCLES.default("lida")
    """How the modules are configured. If none is named, `lida` serves the back ends that it was
    made for (cosine, traits and those that end in mf), and `direct` all others."""
    backend: Annotated[Component[Backend], BACKENDS] = BACKENDS.default("biased-mf")
    """What declarative memory learns from the ratings."""
    rerank: list[Annotated[Component[Reranker], RERANKERS]] = Field([], max_length=100)
    """Re-rankers that make the slate of a longer list, in order, in any cycle."""
    slate: int = Field(10, ge=1, le=1000)
    """Items shown at each visit."""
    retrain_every: int = Field(5, ge=1)
    """Steps between retrainings of the back end."""
    forget: Forgetting = Field(default_factory=Forgetting)
    """Learn only from recent ratings."""
    modules: ModuleChoices = Field(default_factory=ModuleChoices)
    """A registered replacement for any module."""

    @property
    def rerank_needs_genres(self) -> bool:
        """Whether a re-ranker wants pseudo-genres where the data has none."""
        return any(tags_of(reranker).needs_genres for reranker in self.rerank)

    @model_validator(mode="before")
    @classmethod
    def _serve_directly(cls, values: Any) -> Any:
        """Inside `lida` a back end is one codelet among many, so `random` would not be random."""
        if not isinstance(values, Mapping) or "cycle" in values:
            return values
        choice = values.get("backend")
        name = (
            choice.get("name") if isinstance(choice, Mapping) else getattr(choice, "name", choice)
        )
        entry = BACKENDS.entries.get(name) if isinstance(name, str) else None
        if entry and (declared_tags(entry.factory).stands_alone or not is_builtin(entry.origin)):
            return {**values, "cycle": "direct"}
        return values


def _if_on(mechanism: Switchable) -> Switchable | None:
    return mechanism if mechanism.enabled else None


def _is_on(codelet: Component[Codelet]) -> bool:
    return bool(getattr(codelet.settings, "enabled", True))
