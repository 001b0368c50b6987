"""Keeps the pages of other sites from using the HTTP port, also through a reverse proxy."""

from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import Request

from taktsight_api.errors import BadInput, Forbidden


def refuse_cross_site(request: Request) -> None:
    """Guards against cross-site request forgery.

    Over TLS and on loopback, a browser says in `Sec-Fetch-Site` who asks. Elsewhere it only names
    the origin of a POST, which a proxy's `Host` need not match. The console's own requests then
    pass by their `X-Requested-With`: another site's would need a preflight, which is never granted.
    """
    headers = request.headers
    if request.method == "GET" and request.url.path == "/":
        return  # Somebody has followed a link.
    origin = _origin(request)
    is_own = (
        origin is None
        or origin.partition("://")[2] == headers.get("host")
        or "x-requested-with" in headers
    )
    if not is_own or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise Forbidden("a page of another site may not use the console")


def refuse_unknown_names(request: Request, names: Collection[str]) -> None:
    """Guards against DNS rebinding, in which another site points its own name at this server.

    A proxy may keep the browser's name for the server in any of these headers.
    """
    headers = request.headers
    forwarded = ",".join(headers.getlist("x-forwarded-host")).split(",")
    for address in filter(None, [headers.get("host"), _origin(request), *forwarded]):
        name = host_name(address)
        if name != "localhost" and name not in names and not _is_ip_address(name):
            raise BadInput(
                f"without tokens the console does not answer to the name {name[:100]!r}; "
                "if that is your proxy's name, give it to `serve` with --http-name"
            )


def host_name(address: str) -> str:
    """The host of a URL, or of a name with or without a port, in lower case."""
    address = address.strip()
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname or address
    except ValueError:
        return address


def _origin(request: Request) -> str | None:
    """The `Origin` header, except on a request for a script, which any site may load."""
    is_script = request.method == "GET" and request.url.path.endswith(".js")
    return None if is_script else request.headers.get("origin")


def _is_ip_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
