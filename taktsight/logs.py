"""The log of a command that keeps running: lines for a person at a terminal, otherwise JSON."""

import logging
import sys

import structlog


def configure_logging(level: int = logging.INFO) -> None:
    """Sends structlog's entries and those of libraries to standard error."""
    stamped: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    render: structlog.typing.Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(repr_native_str=True)
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    steps = [formatter.remove_processors_meta, structlog.processors.format_exc_info, render]
    handler.setFormatter(formatter(foreign_pre_chain=stamped, processors=steps))  # type: ignore[arg-type]
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("perception", "scheduler", "taktsight"):
        logging.getLogger(package).setLevel(level)
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *stamped, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
