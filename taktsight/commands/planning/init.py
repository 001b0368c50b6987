"""`taktsight init`: files to start from."""

from pathlib import Path
from typing import Annotated

import typer

from taktsight_api.errors import AlreadyExists

app = typer.Typer()

_SAMPLES = Path(__file__).parents[2] / "samples"


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a commented site file and sample orders."""
    from datetime import datetime, timedelta
    from string import Template

    from scheduler.zones import LOCAL, zone_named
    from taktsight_common.files import make_folder, replacing

    files = [folder / "site.toml", folder / "orders.csv"]
    for file in filter(Path.exists, files):
        raise AlreadyExists(f"{file} exists already; name another folder")
    today = datetime.now(zone := zone_named(LOCAL)).date()
    values = {
        "timezone": zone.key,
        "soon": today + timedelta(days=4),
        "later": today + timedelta(days=5),
    }
    make_folder(folder)
    for file in files:
        text = Template((_SAMPLES / file.name).read_text("utf-8")).substitute(values)
        with replacing(file) as draft:
            draft.write_text(text, "utf-8")
    site, orders = files
    print(f"Wrote {site} and {orders}. Plan them:")
    print(f"  taktsight solve {orders} --site {site} --out plan.xlsx --gantt plan.png")
    print("or keep the plan up to date, and upload the orders in the console:")
    print(f"  taktsight serve --site {site}")
