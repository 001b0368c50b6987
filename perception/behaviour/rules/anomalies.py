"""The life of an anomaly on frame time: pending, suspected, confirmed, cleared."""

from collections.abc import Container, Hashable
from dataclasses import dataclass

from taktsight_api.v1.camera_pb2 import Rule
from taktsight_api.v1.observation_pb2 import AnomalyObservation, Observation

PENDING = AnomalyObservation.STATE_UNSPECIFIED
SUSPECTED = AnomalyObservation.STATE_SUSPECTED
CONFIRMED = AnomalyObservation.STATE_CONFIRMED
CLEARED = AnomalyObservation.STATE_CLEARED

BLIND_S = 5.0
"""A longer gap between frames does not count towards a rule's seconds."""
_ROUNDING_S = 1e-6


@dataclass(frozen=True, slots=True)
class Sign:
    """A rule's condition, seen to hold in this frame."""

    name: str
    rule: Rule
    track: int
    zone: str
    label: str
    text: str
    sudden: bool = False
    """It is suspected at once, whatever the rule's seconds."""
    identity: str = ""
    """For a person down: names this one stay on the floor."""

    @property
    def patience_s(self) -> float:
        """How long it may be absent and still be the same anomaly. Slow rules forgive more."""
        return min(max(0.5, self.rule.seconds / 10), 3.0)


@dataclass(slots=True)
class Episode:
    """One anomaly, from its first sign until it has cleared."""

    sign: Sign
    since: float
    """When it took its present state."""
    last_held: float
    state: AnomalyObservation.State.ValueType = PENDING

    def observation(self) -> Observation:
        sign = self.sign
        return Observation(
            anomaly=AnomalyObservation(
                track=sign.track,
                rule=sign.name,
                kind=sign.rule.kind,
                label=sign.label,
                zone=sign.zone,
                state=self.state,
                text=sign.text,
                identity=sign.identity,
            )
        )


class Anomalies:
    """One camera's anomalies: times their signs, and reports each change of state."""

    def __init__(self) -> None:
        self._episodes: dict[Hashable, Episode] = {}
        self._t = 0.0

    def open(self) -> list[Episode]:
        return [episode for episode in self._episodes.values() if episode.state != PENDING]

    def update(
        self, t: float, signs: dict[Hashable, Sign], unknown: Container[str] = ()
    ) -> list[Observation]:
        """Takes every sign that holds now, under keys that say which are the same as before.

        Time stands still for the rules in `unknown`, which cannot be judged at present.
        """
        elapsed_s, self._t = t - self._t, t
        for episode in self._episodes.values():
            blind_s = elapsed_s if elapsed_s > BLIND_S or episode.sign.name in unknown else 0.0
            episode.last_held += blind_s
            episode.since += blind_s if episode.state == PENDING else 0
        for key, sign in signs.items():
            episode = self._episodes.setdefault(key, Episode(sign, t, t))
            episode.last_held = t
            if episode.state == PENDING:
                episode.sign = sign
        steps = []
        for key, episode in list(self._episodes.items()):
            if key in signs:
                steps += _advance(episode, t)
            elif t - episode.last_held > episode.sign.patience_s:
                del self._episodes[key]
                if episode.state != PENDING:
                    episode.state = CLEARED
                    steps.append(episode.observation())
        return steps


def _advance(episode: Episode, t: float) -> list[Observation]:
    sign, steps = episode.sign, []
    wait_s = 0 if sign.sudden else sign.rule.seconds
    for state, following, after_s in (
        (PENDING, SUSPECTED, wait_s),
        (SUSPECTED, CONFIRMED, sign.rule.confirm_seconds),
    ):
        if episode.state == state and t - episode.since >= after_s - _ROUNDING_S:
            episode.state, episode.since = following, t
            steps.append(episode.observation())
    return steps
