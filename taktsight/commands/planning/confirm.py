"""`taktsight confirm`: carry out a quote or a remedy."""

from typing import Annotated

import typer

from taktsight.commands.planning.quote import WAIT_S
from taktsight.options import DEFAULT_SERVER, Server
from taktsight_api.errors import Failure

app = typer.Typer()


@app.command()
def confirm(
    preview: Annotated[str, typer.Argument(help="As `quote` or `job remedies` has printed it.")],
    server: Server = DEFAULT_SERVER,
) -> None:
    """Carry out a quote or a remedy, and publish the plan that it showed."""
    from taktsight_api.client import Client
    from taktsight_api.v1.plan_service_pb2 import ConfirmPreviewRequest

    with Client(server) as client:
        request = ConfirmPreviewRequest(preview=preview.strip().lower())
        answer = client.plans.ConfirmPreview(request, timeout=WAIT_S)
    if not answer.confirmed:
        raise Failure(f"{answer.reason}. Nothing was changed; ask again")
    print(f"Done. Plan revision {answer.revision} is the plan that was shown.")
