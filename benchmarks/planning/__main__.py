"""Run with `python -m benchmarks.planning [PART...]`; every plan is validated.

CP-SAT runs beside the planner with two workers, for a minute an instance. Its results are kept in
cpsat/results.json.
"""

import argparse
import time

from benchmarks.planning import decomposition, generated, public, scale, small_plants
from benchmarks.planning.runs import Options
from benchmarks.reporting import report
from scheduler.planning.warm import warm

PARTS = {
    "shifts": public.on_two_shifts,
    "bare": public.bare_shops,
    "hours": public.on_different_hours,
    "tardiness": public.tardiness,
    "workers": public.workers,
    "crews": public.crews,
    "rules": generated.all_rules,
    "seeds": generated.seeds,
    "gain": generated.gains,
    "optimum": small_plants.optima,
    "parts": decomposition.parts,
    "scale": scale.largest,
    "latency": scale.latency,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--short", action="store_true", help="only instances that were not tuned to"
    )
    parser.add_argument(
        "--only", nargs="+", default=(), metavar="NAME", help="only these instances"
    )
    peer = parser.add_mutually_exclusive_group()
    peer.add_argument(
        "--reuse-peer", action="store_true", help="run CP-SAT only if no result is kept"
    )
    peer.add_argument(
        "--skip-peer", action="store_true", help="show kept results, and never run it"
    )
    arguments = vars(parser.parse_args())
    parts = arguments.pop("parts") or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    warm()
    for name in parts:
        began = time.monotonic()
        if rows := list(PARTS[name](Options(**arguments))):
            report(f"planning-{name}", rows)
            print(f"{name} took {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main()
