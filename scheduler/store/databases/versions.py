"""Which release wrote a database, and bringing it up to this one."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

from scheduler.store import schema
from taktsight_api.errors import BadInput, Failure

if TYPE_CHECKING:
    from alembic.config import Config


def stored_revision(connection: sa.Connection, name: str) -> str | None:
    """None for a database without a log. Refuses a newer release's, and another program's."""
    tables = set(sa.inspect(connection).get_table_names())
    revision: str | None = None
    if "alembic_version" in tables:
        revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if revision is None and not tables & set(schema.metadata.tables):
        return None
    if revision is None or not {"events", "writer"} <= tables:
        raise BadInput(f"{name} holds another program's tables; give the log its own database")
    if revision != schema.REVISION and revision not in known_revisions():
        raise Failure(
            f"{name} was written by a newer version of Taktsight (schema {revision!r}); "
            "upgrade Taktsight to open it"
        )
    return revision


def known_revisions() -> list[str]:
    """Newest first."""
    from alembic.script import ScriptDirectory

    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def migrate(connection: sa.Connection) -> None:
    from alembic import command

    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")


def _config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "taktsight_migrations:")
    return config
