"""One module a command or group of commands, each with a Typer named `app`.

A module imports what is heavy inside its commands, so that `--help` loads none of it.
"""

import importlib
import pkgutil
from typing import Annotated

import typer


def build_app(command: str = "") -> typer.Typer:
    """With only the module that is named after `command`, if one is: that starts sooner."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    modules = [it.name for it in pkgutil.walk_packages(__path__, f"{__name__}.") if not it.ispkg]
    named = [name for name in modules if name.rpartition(".")[2].partition("_")[0] == command]
    for name in named or modules:
        app.add_typer(importlib.import_module(name).app)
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
