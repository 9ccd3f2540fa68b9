"""Turnover (ours): when users and items arrive, and when items expire."""

from pydantic import Field

from mira.core.settings import Settings


class TurnoverSettings(Settings):
    """When users and items arrive, and when items expire."""

    new_users: float = Field(0.0, ge=0, le=1e6)
    """Users who join in each step, without ratings; 0.5 is one in every other step."""
    new_items: float = Field(0.0, ge=0, le=1e6)
    """Items that arrive in each step. With real data they are unrated copies of real items."""
    reserved_users: int = Field(0, ge=0, le=20_000_000)
    """Users who are drawn, assigned to cohorts and given their ties at the start, and who are the
    first to join."""
    reserved_items: int = Field(0, ge=0, le=2_000_000)
    """Items that are known from the start, and are the first to arrive. With real data they are
    real items, held back with their ratings."""
    item_lifetime: int = Field(0, ge=0, le=1_000_000_000)
    """Steps for which an item is on offer; 0 is for ever. The first items have random ages."""
    interleave: int = Field(0, ge=0, le=1000)
    """How many of the step's new items are put into each slate, at random places."""
