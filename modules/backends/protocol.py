"""The contract of a back end. It declares a further ability by having the method.

A back end is built as `backend(settings, context)`. Users and items are int32 indices. Where a
method takes both, `items` has an entry or a row for each user; the result for NOTHING is ignored.
Class attributes declare what it needs: see `Tags`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

from mira.core.arrays import Floats, Ints, Rows
from mira.core.catalogue import Catalogue
from mira.core.clock import Clock
from mira.core.errors import MiraError
from mira.core.events import Events
from mira.core.ratings import Ratings
from mira.core.registry import Component, Registry
from mira.core.scale import Scale
from mira.core.streams import Streams
from mira.learn.detector.labelled import Labelled
from mira.learn.preferences import Preferences
from mira.learn.ranking.tie_break import TieBreak
from mira.learn.ranking.top_k import Ranking
from mira.modules.backends.adjustments import Adjustments
from mira.modules.backends.checks import BackendChecks
from mira.modules.backends.ties import Ties


@dataclass(frozen=True)
class Context:
    """What a recommender may know beside the ratings. Only the oracle is given `truth`."""

    catalogue: Catalogue
    """The items so far: ids, titles, genres and attributes."""
    n_users: int
    """The number of users so far."""
    scale: Scale
    """The rating scale."""
    streams: Streams
    """Keyed random streams, as in `streams("mine").generator()`."""
    truth: Preferences | None = None
    user_ids: Sequence[str] = ()
    """As the data has them. Those of items are in `catalogue`."""
    clock: Clock = Clock()  # noqa: RUF009  (it is frozen)
    """The unit of `Ratings.times`."""
    ties: Ties | None = None
    """Who follows whom, where the back end has the tag `needs_ties`."""
    labelled: Labelled | None = None
    """If the data has `labels`, its `detector` is the forest that has learned them."""
    has_few_visitors: bool = False
    """Whether only a small part of the users is likely to be served between two retrainings."""

    @cached_property
    def tie_break(self) -> TieBreak:
        """Each user's draw among items that tie."""
        return self.item_ties(len(self.catalogue))

    def item_ties(self, n_items: int) -> TieBreak:
        """Return `tie_break` as it was in a catalogue of this size."""
        return TieBreak.among(n_items, self.streams("tied items"))

    @cached_property
    def neighbour_tie_break(self) -> TieBreak:
        """Each user's draw among users who are equally near."""
        return TieBreak.among(self.n_users, self.streams("tied neighbours"))


class Backend(Protocol):
    """What every back end has."""

    def learn(self, ratings: Ratings) -> None:
        """Train on all ratings so far. It may warm-start from the last call."""

    def best(self, users: Ints, excluded: Rows, count: int) -> Ranking:
        """Return each user's best items. A shorter list is the start of a longer one.

        Args:
            users: (rows,).
            excluded: A row of items to leave out for each user, in `columns`: those
                that the user has taken, unless repeats are allowed, and those that are not on
                offer, unless the back end has `offer`.
            count: The length of a list.

        Returns:
            (rows, count) items and falling scores. A short row ends in NOTHING.
        """


@runtime_checkable
class Scores(Protocol):
    """A back end that can score any item."""

    def score(self, users: Ints, items: Ints) -> Floats:
        """Return the scores that `best` ranks by.

        Args:
            users: (rows,) indices.
            items: (rows,) or (rows, k) indices.

        Returns:
            A score for each of `items`.
        """


@runtime_checkable
class Predicts(Protocol):
    """A back end that predicts ratings."""

    def predict(self, users: Ints, items: Ints) -> Floats:
        """Return predicted ratings within the scale. Shapes are as for `Scores.score`."""


@runtime_checkable
class HasUserVectors(Protocol):
    """A back end that knows which users are alike."""

    def user_vectors(self) -> Floats:
        """Return (users, width) vectors, in which similar users have a high cosine."""


@runtime_checkable
class HasItemVectors(Protocol):
    """A back end that knows which items are alike."""

    def item_vectors(self) -> Floats:
        """Return (items, width) vectors. Items that the same users like have a high product."""


@runtime_checkable
class KnowsUncertainty(Protocol):
    """A back end that estimates the uncertainty of its scores."""

    def uncertainty(self, users: Ints, items: Ints) -> Floats:
        """Return the standard deviation of each score. Shapes are as for `Scores.score`."""


@runtime_checkable
class KnowsChances(Protocol):
    """A back end that has a probability for each rating."""

    def like_probability(self, users: Ints, items: Ints) -> Floats:
        """Return the probability that the user likes each item, in the shape of `items`."""

    def likeliest(self, users: Ints, items: Ints) -> Floats:
        """Return the most probable rating of each item. Shapes are as for `Scores.score`."""


@runtime_checkable
class Changes(Protocol):
    """A back end that changes its answers between retrainings."""

    def begin(self, step: int) -> None:
        """Start a step. Having this method says that answers change between retrainings."""


@runtime_checkable
class Follows(Protocol):
    """A back end that responds to what a user has just taken, before it is retrained."""

    def follow(self, since: Rows) -> None:
        """Start a step, given each user's row of ratings since the last `learn`, oldest first."""


@runtime_checkable
class Grows(Protocol):
    """A back end that takes in new users and items between retrainings."""

    def grow(self, context: Context) -> None:
        """Take a context with more users or a longer catalogue. Earlier indices stay as they are.

        From now on the new users and items can be scored and ranked, as having no ratings. Their
        starting values must depend on their own row alone, not on who else arrives or when.
        """


@runtime_checkable
class TakesOffers(Protocol):
    """A back end that ranks only the items on offer, so `excluded` need not list the others."""

    def offer(self, items: Ints) -> None:
        """Rank only these ascending items until the next call, also after `learn` and `grow`.

        Before the first call all items are on offer. `excluded` may name items outside the offer.
        An offer is not part of `STATE`: it is made again after a restore.
        """


@runtime_checkable
class LearnsEvents(Protocol):
    """A back end that also wants repeats, and what was shown and passed over."""

    def learn_events(self, events: Events) -> None:
        """Take the platform's whole log so far. It comes before each `learn` and `resume`."""


@runtime_checkable
class Resumes(Protocol):
    """A back end with a `STATE` that derives something more from the ratings that it learned."""

    def resume(self, ratings: Ratings) -> None:
        """Take the ratings of the last `learn` again, after `STATE` is restored. Learn nothing."""


@runtime_checkable
class AdjustsRatings(Protocol):
    """A back end that moves ratings before it learns from them."""

    def adjustments(self, users: Ints) -> Adjustments:
        """Return these users' adjustments. It copies no ratings, so it may be called per block."""


ABILITIES = (
    *("score", "predict", "user_vectors", "item_vectors", "uncertainty", "like_probability"),
    *("likeliest", "begin", "grow", "offer", "learn_events", "resume", "adjustments", "follow"),
)
"""The methods of all the protocols above that a back end may do without."""


def restore_learning(backend: Backend, ratings: Ratings, events: Callable[[], Events]) -> None:
    """Finish restoring a back end: one without a `STATE` learns again, and any other may `resume`.

    Args:
        backend: Built for the present users and items, with its `STATE` already restored.
        ratings: Those of its last `learn`, with the `n_users` and `n_items` that they had then.
            Only a back end without `grow` needs them at the present sizes.
        events: Returns the log as it stood then.
    """
    if finish := restoring_method(backend):
        if isinstance(backend, LearnsEvents):
            backend.learn_events(events())
        finish(ratings)


def restoring_method(backend: Backend) -> Callable[[Ratings], None] | None:
    """Return the method, if any, that takes a restored back end's last ratings."""
    return getattr(backend, "resume", None) if hasattr(backend, "STATE") else backend.learn


BACKENDS: Registry[Backend] = Registry("back end", BackendChecks)


class Tags(NamedTuple):
    """What a back end needs. It declares each with a class attribute of the same name."""

    needs_ratings: bool = False
    """It is refused on a click log, whose ratings are all 1."""
    needs_genres: bool = False
    """It is given pseudo-genres where the data has none."""
    needs_truth: bool = False
    """It is given `Context.truth`."""
    needs_times: bool = False
    """The ratings that it learns from have `times`, in the ticks of `Context.clock`."""
    needs_ties: bool = False
    """It is given `Context.ties`, is asked afresh at every step, and is refused without ties."""
    stands_alone: bool = False
    """If no cycle is named, `direct` serves it, and not `lida`. A plug-in's always does."""


def class_of(backend: Component[Any]) -> Any:
    """Return the class that `backend` builds, to look up its abilities without building it.

    For a wrapper it is not `backend.factory`, since the abilities depend on the settings.
    """
    class_for = getattr(backend.factory, "class_for", None)
    return class_for(backend.settings) if class_for else backend.factory


def tags_of(backend: Component[Any]) -> Tags:
    """Return the tags of a chosen back end or re-ranker, such as `settings.backend`."""
    return declared_tags(class_of(backend))


def declared_tags(factory: object) -> Tags:
    """Return the tags among a class's attributes."""
    return Tags(*(bool(getattr(factory, name, False)) for name in Tags._fields))


def require_ties(backend: Component[Backend], has_ties: bool) -> None:
    """Raise a MiraError if a back end needs ties between users, and there are none."""
    if tags_of(backend).needs_ties and not has_ties:
        raise MiraError(
            f"The back end '{backend.name}' needs ties between users, which only a simulation with "
            'a network has. In a scenario, set society.network, such as "small-world" or a file '
            "of ties. Otherwise choose another back end."
        )


def require_suitable(backend: Component[Backend], scale: Scale) -> None:
    """Raise a MiraError if a back end cannot learn from feedback on this scale."""
    if scale.is_clicks and tags_of(backend).needs_ratings:
        tags = {name: declared_tags(entry.factory) for name, entry in BACKENDS.entries.items()}
        suitable = [
            name
            for name, it in tags.items()
            if not (it.needs_ratings or it.needs_truth or it.needs_ties)
        ]
        raise MiraError(
            f"The back end '{backend.name}' needs ratings, and the data is a click log. "
            f"These need none: {', '.join(suitable)}."
        )
