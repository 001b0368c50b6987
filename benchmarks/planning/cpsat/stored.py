"""The peer's results. It needs a minute an instance, so they are kept and can be used again."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.planning.cpsat.peer import Outcome

PEER_SECONDS = 60
_FILE = Path(__file__).with_name("results.json")


class PeerResult(NamedTuple):
    value: float | None
    optimal: bool
    cpu_s: float
    """Building the model included."""


def peer_result(name: str, run: Callable[[float], Outcome], reuse: bool) -> PeerResult:
    stored = _read()
    if not (reuse and name in stored):
        began = time.process_time()
        outcome = run(PEER_SECONDS)
        stored = _read() | {name: [*outcome[:2], round(time.process_time() - began, 1)]}
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
        _FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return PeerResult(*stored[name])


def _read() -> dict[str, Any]:
    return dict(json.loads(_FILE.read_text())) if _FILE.exists() else {}
