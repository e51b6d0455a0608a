"""What a seed means for one launch: an order, and a local size if the host left that to the driver."""

from __future__ import annotations

from clscope._base.settings import SEEDS_PER_LAUNCH
from clscope._device.launch import Launch
from clscope._device.limits import DeviceLimits
from clscope._device.local_sizes import other_local_sizes

_FIRST_RESIZED = 4  # where order matters too, the even seeds from here on have other local sizes


class LaunchSeeds:
    """The other ways in which one launch could be run."""

    def __init__(self, launch: Launch, limits: DeviceLimits) -> None:
        self._order_matters, sees_groups = launch.program.depends_on(launch.kernel)
        can_resize = sees_groups and launch.is_local_size_free
        self._sizes = other_local_sizes(launch.range, limits) if can_resize else []

    def after(self, seed: int, count: int) -> range:
        """Return up to `count` seeds that follow one. There are none if they could all only do the same."""
        if not self._order_matters:
            count = min(count, len(self._sizes))
        return range(seed + 1, min(seed + 1 + count, SEEDS_PER_LAUNCH))

    def applied(self, launch: Launch, seed: int) -> Launch:
        """Return the launch as a seed would have it run."""
        if not (seed and (self._order_matters or self._sizes)):
            return launch
        place: int | None = seed - 1
        if self._order_matters:
            place = (seed - _FIRST_RESIZED) // 2 if seed >= _FIRST_RESIZED and seed % 2 == 0 else None
        if self._sizes and place is not None:
            launch = launch._replace(
                range=launch.range._replace(local_size=self._sizes[place % len(self._sizes)])
            )
        return launch._replace(seed=seed)


def seed_for_launch(given: int, number: int) -> int:
    """Return the seed that `--schedule` gives to a launch. A large one is for just one launch."""
    only_launch, seed = divmod(given, SEEDS_PER_LAUNCH)
    return seed if only_launch in (0, number) else 0
