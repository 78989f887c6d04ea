"""A cache for loops that run once for each token."""

from collections.abc import Callable
from math import inf


class Cache[Key, Value](dict[Key, Value]):
    """A dict that computes its missing values. A hit is much cheaper than in `functools.cache`."""

    def __init__(self, compute: Callable[[Key], Value], max_size: float = inf) -> None:
        self.compute, self.max_size = compute, max_size

    def __missing__(self, key: Key) -> Value:
        if len(self) >= self.max_size:
            self.clear()
        self[key] = value = self.compute(key)
        return value
