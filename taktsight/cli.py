"""The `taktsight` program: runs a command, and turns a failure into a line and a status."""

import gc
import io
import os
import sys
from typing import cast

from taktsight.interrupts import stopped_by_ctrl_c
from taktsight_api.errors import Failure


@stopped_by_ctrl_c()
def main() -> None:
    from taktsight.commands import build_app

    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    # gRPC's own log would repeat, less clearly, the failures that the commands report.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Its own resolver knows only DNS, and so no name such as plant-pc.local.
    os.environ.setdefault("GRPC_DNS_RESOLVER", "native")
    try:
        build_app(*sys.argv[1:2])(prog_name="taktsight")
    except Failure as failure:
        print(f"taktsight: {failure}", file=sys.stderr)
        sys.exit(failure.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"taktsight: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(2 if error.filename else 1)
    finally:
        gc.freeze()  # Or Python would walk every module's objects several times as it exits.
