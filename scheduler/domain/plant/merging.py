"""A three-way merge of two changed sites, such as a file and the running one, key by key."""

from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict

from taktsight_api.v1.site_pb2 import Site

_SETS = ("closed", "extra")
"""Lists of dates, to which both sides may add and from which both may take."""


def merge_sites(base: Site, ours: Site, theirs: Site) -> tuple[Site, list[str]]:
    """Returns `ours` with what `theirs` changes against `base`.

    A value that both have changed stays as it is in `ours`. Its path is in the returned list.
    """
    tables = [MessageToDict(s, preserving_proto_field_name=True) for s in (base, ours, theirs)]
    for table in tables:
        table.pop("etag", None)
    conflicts: list[str] = []
    return ParseDict(_merged(tables[0], tables[1], tables[2], (), conflicts), Site()), conflicts


def _merged(was: Any, is_: Any, wanted: Any, path: tuple[str, ...], conflicts: list[str]) -> Any:
    """None stands for a value that is absent."""
    if wanted in (was, is_):
        return is_
    if is_ == was:
        return wanted
    # An empty collection is absent too, while an absent entry of one has been removed.
    tables = [isinstance(value, dict) for value in (is_, wanted)]
    if any(tables) if len(path) < 2 else all(tables):
        was, is_, wanted = was or {}, is_ or {}, wanted or {}
        values = {
            key: _merged(was.get(key), is_.get(key), wanted.get(key), (*path, key), conflicts)
            for key in sorted(was | is_ | wanted)
        }
        return {key: value for key, value in values.items() if value is not None}
    if len(path) == 3 and path[-1] in _SETS:
        was, is_, wanted = was or [], is_ or [], wanted or []
        kept = [entry for entry in is_ if entry in wanted or entry not in was]
        return kept + [entry for entry in wanted if entry not in was and entry not in is_]
    conflicts.append(".".join(path))
    return is_
