"""Debouncing, on frame time."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Debounced(Generic[T]):
    """A value that changes only once another has been proposed for a while without a break."""

    def __init__(self, value: T) -> None:
        self.value = self._proposed = value
        self._since = 0.0

    def propose(self, value: T, t: float, hold_s: float) -> bool:
        """True if the value has changed."""
        if value != self._proposed:
            self._proposed, self._since = value, t
        if value == self.value or t - self._since < hold_s - 1e-6:
            return False
        self.value = value
        return True
