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


def kept(name: str) -> PeerResult | None:
    return PeerResult(*result) if (result := _read().get(name)) else None


def run_and_keep(name: str, run: Callable[[float], Outcome]) -> PeerResult:
    began = time.process_time()
    outcome = run(PEER_SECONDS)
    result = PeerResult(outcome.value, outcome.optimal, round(time.process_time() - began, 1))
    lines = (
        f"{json.dumps(key)}: {json.dumps(one)}" for key, one in (_read() | {name: result}).items()
    )
    _FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return result


def _read() -> dict[str, Any]:
    return dict(json.loads(_FILE.read_text())) if _FILE.exists() else {}
