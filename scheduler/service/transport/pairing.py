"""Short codes that a tablet exchanges, once, for an operator's token."""

import os
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from scheduler.service.transport.credentials import Credentials, Role
from taktsight_api.errors import Failure, Unauthenticated

DIGITS, LIFETIME_S = 8, 600
GUESSES = 10
"""So many wrong codes end every code that is open."""
OPEN_CODES = 20
"""With GUESSES and DIGITS, guessing has a chance of at most 2 in a million."""


@dataclass
class _Offer:
    """A code that has not been used yet."""

    stations: tuple[str, ...]
    end_s: float
    guesses_left: int = GUESSES


class Pairing:
    """The open codes. They are kept in memory alone, so a restart ends them."""

    def __init__(self, credentials: Credentials, seconds: Callable[[], float]) -> None:
        """`seconds` is a clock that nobody can set."""
        self._credentials, self._seconds = credentials, seconds
        self._offers: dict[str, _Offer] = {}

    def offer(self, stations: Sequence[str]) -> str:
        self._forget_ended()
        if not os.access(folder := self._credentials.folder, os.W_OK):
            raise Failure(f"the scheduler may not write to {folder}, where a tablet's token goes")
        if len(self._offers) >= OPEN_CODES:
            raise Failure(f"{OPEN_CODES} codes are open; use them, or wait until they end")
        while (code := str(secrets.randbelow(10**DIGITS)).zfill(DIGITS)) in self._offers:
            pass
        self._offers[code] = _Offer(tuple(stations), self._seconds() + LIFETIME_S)
        return code

    def is_open(self, code: str) -> bool:
        self._forget_ended()
        return code in self._offers

    def redeem(self, typed: str) -> str:
        """Returns the token. It is named after its first station, and never after a person."""
        self._forget_ended()
        if (offer := self._offers.pop(re.sub(r"[\s-]", "", typed), None)) is None:
            for other in self._offers.values():
                other.guesses_left -= 1
            raise Unauthenticated("that code is wrong, used or too old; ask for a new one")
        taken = {caller.name for caller in self._credentials.callers().values()}
        names = (f"tablet {number} at {offer.stations[0][:100].strip()}" for number in count(1))
        name = next(name for name in names if name not in taken)
        return self._credentials.add(name, Role.OPERATOR, offer.stations, is_paired=True)

    def _forget_ended(self) -> None:
        now = self._seconds()
        self._offers = {
            code: offer
            for code, offer in self._offers.items()
            if now < offer.end_s and offer.guesses_left > 0
        }
