"""Puts a live stream's timestamps on one rising time line, and tells how late each frame is."""

_DRIFT = 0.01
"""Seconds a second by which a camera's clock may run slow before its frames count as late."""
_LEAP_S = 5.0
"""A timestamp this far ahead of the time that has passed is a clock being set."""
_TICK_S = 1e-3


class StreamClock:
    """Times a live stream by its own timestamps where they are credible, else by arrival."""

    def __init__(self) -> None:
        self.t = 0.0
        self.lag_s = 0.0
        """How much later the last frame came than the promptest of this connection."""
        self._stamp_s: float | None = None
        self._arrival_s: float | None = None

    def reconnect(self) -> None:
        self._stamp_s = None

    def tick(self, stamp_s: float | None, arrival_s: float) -> None:
        """Takes a frame's timestamp, if it has one, and its arrival by a monotonic clock."""
        if self._arrival_s is not None:
            waited_s = arrival_s - self._arrival_s
            step_s = 0.0 if stamp_s is None or self._stamp_s is None else stamp_s - self._stamp_s
            if 0 < step_s < waited_s + _LEAP_S:
                self.lag_s = max(0.0, self.lag_s + waited_s * (1 - _DRIFT) - step_s)
            else:
                step_s, self.lag_s = max(waited_s, _TICK_S), 0.0
            self.t += step_s
        self._stamp_s, self._arrival_s = stamp_s, arrival_s
