"""`taktsight credentials`: the certificate and tokens that serving beyond loopback needs."""

import socket
from pathlib import Path
from typing import Annotated

import typer

from taktsight_api.errors import AlreadyExists, BadInput, Failure

app = typer.Typer(
    name="credentials", help="Make the TLS certificate and the tokens.", no_args_is_help=True
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="What `serve` gets as --credentials.")]
Name = Annotated[str, typer.Argument(help="The log records it with each event that it causes.")]
Hosts = Annotated[
    list[str] | None,
    typer.Option(
        "--host", metavar="NAME", help="A name or IP address that clients use. Repeatable."
    ),
]


@app.command()
def create(folder: Folder, hosts: Hosts = None) -> None:
    """Make a certificate, and one token for each role but the operator's."""
    from scheduler.service.transport.credentials import Credentials, Role

    credentials = Credentials(folder)
    if credentials.tokens.exists() and credentials.callers():
        raise AlreadyExists(f"{folder} holds tokens already; `credentials add` makes one more")
    certify(folder, hosts)
    print("Give each client its token as TAKTSIGHT_TOKEN. They are not shown again:")
    for role in Role:
        if role != Role.OPERATOR:
            print(f"  {role:8} {credentials.add(role, role)}")
    print("A station's tablet is paired on the console's page Tablets.")


@app.command()
def certify(folder: Folder, hosts: Hosts = None) -> None:
    """Make a certificate for other hosts, and keep the tokens. Every client needs the new file."""
    from scheduler.service.transport.authority import Authority

    names = dict.fromkeys([*(hosts or [socket.gethostname()]), "localhost", "127.0.0.1", "::1"])
    (authority := Authority(folder)).certify(list(names))
    print(f"The certificate is for {', '.join(names)}.")
    _say_what_to_copy(folder, authority.certificate)


@app.command()
def renew(folder: Folder) -> None:
    """Extend the certificate. Clients keep their files, and `serve` needs no restart."""
    from scheduler.service.transport.authority import LIFETIME, Authority

    if (authority := Authority(folder)).renew():
        print(f"The certificate is renewed for {LIFETIME.days} days.")
        return
    _say_what_to_copy(folder, authority.certificate)
    raise Failure(
        "the self-signed certificate still serves, because no client knows the new authority yet; "
        "run this again once all have the files above"
    )


def _say_what_to_copy(folder: Path, authority: Path) -> None:
    print(f"Copy {folder}/certificate.pem to each client, and name it in TAKTSIGHT_CERTIFICATE.")
    print(f"Install {authority} in browsers and on tablets.")


@app.command()
def add(
    folder: Folder,
    name: Name,
    role: Annotated[str, typer.Option(metavar="camera|mes|operator|planner|viewer")],
    stations: Annotated[
        list[str] | None,
        typer.Option("--station", metavar="RESOURCE", help="Where an operator books. Repeatable."),
    ] = None,
) -> None:
    """Print a new token. It works at once."""
    from scheduler.service.transport.credentials import Credentials, Role

    if role.lower() not in tuple(Role):
        raise BadInput(f"--role: {role!r} is none of {', '.join(Role)}")
    if bool(stations) != (role.lower() == Role.OPERATOR):
        raise BadInput("--station is needed for the role operator, and for no other")
    credentials = Credentials(folder)
    credentials.callers()  # Refuses a folder that holds no tokens.
    print(credentials.add(name, Role(role.lower()), stations or ()))


@app.command()
def revoke(folder: Folder, name: Name) -> None:
    """End a token. Its calls and streams are refused at once."""
    from scheduler.service.transport.credentials import Credentials

    Credentials(folder).revoke(name)
