"""Everything that a user can call, from the command line's and the API's own descriptions."""

import importlib
import pkgutil
from functools import cache

import typer

from taktsight.commands import build_app
from taktsight_api import v1


def commands():
    """Such as "solve" and "events export"."""
    return [
        f"{name} {inner}".strip()
        for name, command in typer.main.get_command(build_app()).commands.items()
        for inner in getattr(command, "commands", [""])
    ]


@cache
def rpcs():
    names = [module.name for module in pkgutil.iter_modules(v1.__path__)]
    files = [importlib.import_module(f"{v1.__name__}.{n}") for n in names if n.endswith("_pb2")]
    services = [s for file in files for s in file.DESCRIPTOR.services_by_name.values()]
    return {method.name: method for service in services for method in service.methods}
