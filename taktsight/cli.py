"""The `taktsight` program: gathers the commands, and turns a failure into a line and a status."""

import importlib
import io
import os
import pkgutil
import sys
from typing import Annotated, cast

import typer

from taktsight import commands
from taktsight_api.errors import Failure


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"taktsight {version('taktsight')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A production scheduler driven by cameras."""


def main() -> None:
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    # gRPC's own log would repeat, less clearly, the failures that the commands report.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Its own resolver knows only DNS, and so no name such as plant-pc.local.
    os.environ.setdefault("GRPC_DNS_RESOLVER", "native")
    try:
        build_app()(prog_name="taktsight")
    except Failure as failure:
        print(f"taktsight: {failure}", file=sys.stderr)
        sys.exit(failure.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"taktsight: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(2 if error.filename else 1)
