"""The movable objects that a camera sees now, and whether its rules can rely on them."""

import math
from dataclasses import replace
from pathlib import Path

import structlog

from perception.behaviour.movable import MovableObject
from perception.objects.card import read_card
from perception.objects.runners import Inference, InlineRunner, ModelRunner, ProcessRunner
from perception.video.frame import Frame
from taktsight_api.errors import BadInput
from taktsight_api.v1.observation_pb2 import Briefing
from taktsight_common.rules import needs_object_model

PERIOD_S = 1.0
"""Frame time between looks."""
STALE_S = 5.0
"""An older look says nothing of the present."""
LAGGING_S, STARTING_S = 5.0, 60.0
"""How long there may be no fresh look before it is a fault: while running, and before the first."""

log = structlog.get_logger()


class ObjectMonitor:
    """Runs the object model once a second, and knows when its results are stale or missing."""

    def __init__(self, briefing: Briefing, *, background: bool = True) -> None:
        """Refuses a model that cannot be read, and a rule that it cannot serve.

        Without `background`, `update` waits for each look, and its results repeat exactly.
        """
        self.blind = False
        """A rule needs objects, and they cannot be had."""
        self._open_runner = ProcessRunner if background else InlineRunner
        self._runner: ModelRunner | None = None
        self._path = ""
        self._view: object = None
        self._offered_t = self._valid_from_t = self._t = -math.inf
        self._unknown_since_t: float | None = None
        self._scaled: tuple[Inference | None, list[MovableObject]] = None, []
        self._size = (0, 0)
        self._take_rules(briefing)
        path = briefing.camera.object_model
        if fault := self._unserved(read_card(Path(path).expanduser()).words if path else set()):
            raise BadInput(fault)
        self.brief(briefing)

    def brief(self, briefing: Briefing) -> None:
        """Beside a live camera it neither waits nor refuses: a bad model makes it `blind`."""
        self._take_rules(briefing)
        camera = briefing.camera
        if camera.object_model != self._path:
            self.close()
            self._path, self._unknown_since_t = camera.object_model, None
            self._runner = self._open_runner(Path(self._path).expanduser()) if self._path else None
        if (view := (dict(camera.masks), camera.rotation)) != self._view:
            self._view = view
            self._forget()

    def update(self, frame: Frame) -> list[MovableObject] | None:
        """The objects in view. None means unknown, and not that there are none."""
        if self._runner is None:
            self._set_blind(self._unserved(set()))
            return None if self._wanted else []
        if frame.size != self._size:
            self._size = frame.size
            self._forget()
        self._t = frame.t
        if frame.t - self._offered_t >= PERIOD_S and self._runner.offer(frame):
            self._offered_t = frame.t
        look = self._runner.latest
        if look and look.t > max(self._valid_from_t, frame.t - STALE_S):
            self._unknown_since_t = None
        else:
            look = None
            if self._unknown_since_t is None:
                self._unknown_since_t = frame.t
        self._set_blind(self._fault(self._runner) if self._wanted else "")
        return self._in_pixels(look) if look else None

    def close(self) -> None:
        if self._runner:
            self._runner.close()

    def _take_rules(self, briefing: Briefing) -> None:
        rules = sorted(briefing.rules.items())
        self._wanted = {n: it.object for n, it in rules if needs_object_model(it, briefing.camera)}

    def _forget(self) -> None:
        """Drops the results of an earlier view, which may now lie under a privacy mask."""
        self._valid_from_t, self._offered_t = self._t, -math.inf

    def _unserved(self, words: set[str]) -> str:
        for name, word in self._wanted.items():
            if word not in words:
                finds = f"the object model finds only {', '.join(sorted(words))}"
                cure = finds if words else "the camera has no object_model"
                return f"rule {name!r} needs an object model to find {word!r}, and {cure}"
        return ""

    def _fault(self, runner: ModelRunner) -> str:
        if runner.trouble:
            return runner.trouble
        patience_s = LAGGING_S if runner.latest else STARTING_S
        if self._unknown_since_t is not None and self._t - self._unknown_since_t > patience_s:
            return "the object model does not keep up; the machine may have no CPU time to spare"
        return self._unserved(runner.words) if runner.words else ""

    def _set_blind(self, cause: str) -> None:
        if cause and not self.blind:
            log.error("Rules cannot see objects", rules=", ".join(self._wanted), cause=cause)
        elif self.blind and not cause:
            log.info("Rules no longer lack objects")
        self.blind = bool(cause)

    def _in_pixels(self, look: Inference) -> list[MovableObject]:
        if self._scaled[0] is not look:
            width, height = self._size
            objects = []
            for it in look.objects:
                left, top, right, bottom = it.box
                box = left * width, top * height, right * width, bottom * height
                objects.append(replace(it, box=box))
            self._scaled = look, objects
        return self._scaled[1]
