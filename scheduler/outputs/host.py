"""The host's side of one open line to a board: what to say and when. No I/O and no clock."""

import math

from scheduler.outputs.protocol import (
    MAX_SEQUENCE,
    VERSION,
    Ack,
    Anomaly,
    Hello,
    Lamps,
    Message,
    Ready,
    Set,
)

HEARTBEAT_S = 0.5
RETRY_S = 0.1
"""A board that is known to listen is told again this soon, until it acknowledges."""
FRESH_S = 2.0
"""Heartbeats go on this long after the service last spoke. The board then waits 3 s more."""
BOOT_S = 5.0
"""An Uno restarts when its port opens, and is deaf for up to 3 s."""
MISSING_S = 3.0
REOPEN_S = 10.0
"""A board that has answered on this line, and then is silent this long, needs a new line."""


class Host:
    """The host's state machine: the handshake, heartbeats, retries and presses of the button."""

    def __init__(self, now: float) -> None:
        self.present: bool | None = None
        """None until the board has answered, or has had its time to."""
        self.version: int | None = None
        """What the board last said that it speaks."""
        self._greeted = False
        self._sequence = self._press = 0
        self._since_raise: set[int] = set()
        """Only a press under one of these counts: nobody acknowledges what they have not seen."""
        self._lamps: Lamps | None = None
        self._spoke_at = -math.inf
        self._unanswered_since: float | None = now

    def say(self, now: float, lamps: Lamps | None) -> list[Message]:
        """The messages to send now. `lamps` is None while the service hangs: no `Set` is sent."""
        silent_s = self._silent_s(now)
        if silent_s >= (BOOT_S if self.present is None else MISSING_S):
            self.present = self._greeted = False
        changed = lamps is not None and lamps != self._lamps
        pause_s = RETRY_S if self._greeted and self._unanswered_since is not None else HEARTBEAT_S
        due = now - self._spoke_at >= pause_s
        messages: list[Message] = []
        if due and not self._greeted:
            messages.append(Hello())
        if lamps is not None and (due or changed):
            messages.append(self._set(lamps))
        if due and messages:
            self._spoke_at = now
        if messages and self._unanswered_since is None:
            self._unanswered_since = self._spoke_at = now
        return messages

    def hear(self, message: Message) -> bool:
        """Whether the message brings a new press of the button."""
        match message:
            case Ready(version):
                self.version = version
                if version == VERSION and not self._greeted:
                    self.present = self._greeted = True
                    self._unanswered_since, self._spoke_at = None, -math.inf
            case Ack(_, press) if self._greeted:
                # Any answer counts: on a slow line the latest is always still to come.
                self._unanswered_since = None
                if press not in (0, self._press):
                    # The next SET is due at once, so that the next press has a new number.
                    self._press, self._spoke_at = press, -math.inf
                    return press in self._since_raise
        return False

    def needs_new_line(self, now: float) -> bool:
        return self.version == VERSION and self._silent_s(now) >= REOPEN_S

    def _silent_s(self, now: float) -> float:
        return 0.0 if self._unanswered_since is None else now - self._unanswered_since

    def _set(self, lamps: Lamps) -> Set:
        self._sequence = self._sequence % MAX_SEQUENCE + 1
        if self._sequence == self._press:  # A new press under it would look like the old one.
            self._sequence = self._sequence % MAX_SEQUENCE + 1
        if _raises(self._lamps or Lamps(), lamps):
            self._since_raise.clear()
        self._since_raise.add(self._sequence)
        self._lamps = lamps
        return Set(self._sequence, lamps)


def _raises(old: Lamps, new: Lamps) -> bool:
    lights_up = old.anomaly == Anomaly.NONE and new.anomaly != Anomaly.NONE
    return lights_up or (new.buzzer and not old.buzzer)
