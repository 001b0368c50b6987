"""Reads the URL of a database, and spells it without its password."""

import re

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from taktsight_api.errors import BadInput

_EXAMPLES = "write sqlite:///FILE or postgresql://USER@HOST/DATABASE"
_PLAIN_PATH = re.compile(r"([A-Za-z]:[\\/])?[^:@=]+")


def parse(text: str) -> URL:
    """A plain path means SQLite. No message repeats the text, which may hold a password."""
    if _PLAIN_PATH.fullmatch(text):
        return URL.create("sqlite", database=text)
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise BadInput(f"the database's URL cannot be read; {_EXAMPLES}") from None
    backend = url.get_backend_name().lower()
    if backend == "sqlite":
        if url.host or url.query or url.database in (None, "", ":memory:"):
            raise BadInput(
                "an SQLite URL names a file and nothing else: "
                "sqlite:///relative.db or sqlite:////absolute/path.db"
            )
        return url.set(drivername="sqlite")
    if backend not in ("postgres", "postgresql"):
        raise BadInput(f"the log lives in SQLite or PostgreSQL; {_EXAMPLES}")
    if "@" in f"{url.host}{url.database}{list(url.query)}":
        raise BadInput("the database's URL has more than one @; in a password, write it as %40")
    return url.set(drivername="postgresql+psycopg")


def public_name(url: URL) -> str:
    """The URL without its password and its query, which can hold secrets too."""
    bare = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    return bare.render_as_string()
