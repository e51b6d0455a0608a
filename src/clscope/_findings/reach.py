"""How far a verdict reaches: for which launches it holds in every order, and for which only in some."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from clscope._base.words import counted

_SUGGESTED_SCHEDULES = 100
_JSON_NAMES = ("settled_launches", "sampled_launches", "sampled_orders")


class Reach(NamedTuple):
    """Counts of launches. One that has a race, or was not wholly checked, may be in neither."""

    settled: int = 0  # one run showed what every order would
    sampled: int = 0  # the outcome can depend on order
    orders: int = 0  # how many were run, of all the sampled launches together

    def plus(self, other: Reach) -> Reach:
        return Reach(self.settled + other.settled, self.sampled + other.sampled, self.orders + other.orders)

    def text(self) -> str:
        """Return a line such as `2 launches settled for every order, 1 only sampled in 1 order (...)`."""
        settled = f"{counted(self.settled, 'launch', 'launches')} settled for every order"
        if not self.sampled:
            return settled if self.settled else ""
        each, spare = divmod(self.orders, self.sampled)
        orders = counted(each, "order") + " each" * (self.sampled > 1)
        if spare:
            orders = f"{self.orders:,} orders in all"
        more = max(_SUGGESTED_SCHEDULES, 10 * (each - 1))
        return f"{settled}, {self.sampled:,} only sampled in {orders} (--schedules {more} tries more)"

    def as_json(self) -> dict[str, Any]:
        return dict(zip(_JSON_NAMES, self, strict=True))

    @classmethod
    def from_json(cls, record: Mapping[str, object]) -> Reach:
        """Undo `as_json`. A record from a release that had no such counts gives zeros."""
        return cls(*(count if isinstance(count := record.get(name), int) else 0 for name in _JSON_NAMES))


NO_REACH = Reach()


def total_of(counts: Mapping[Reach, int]) -> Reach:
    """Return the sum of some reaches, each taken as often as its count says."""
    return Reach(
        *(sum(each[field] * times for each, times in counts.items()) for field in range(len(NO_REACH)))
    )
