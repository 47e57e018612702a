# SPDX-License-Identifier: BSD-3-Clause
"""The reader's options, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sode.spark import _ddl
from sode.spark._fields import Dialect
from sode.spark._targets import Shard

_DEFAULTS = {
    "path": "",
    "targets": "",
    "local": "false",
    "schema": "",
    "columns": "",
    "pushdown": "true",
    "placement": "",
    "partitionBytes": str(256 << 20),
    "sep": ",",
    "delimiter": ",",
    "quote": '"',
    "escape": "\\",
    "header": "false",
    "nullValue": "",
    "mode": "PERMISSIVE",
}


@dataclass(frozen=True)
class Options:
    shards: Sequence[Shard]
    # The definitions of the columns to return, and their places in a row. Empty with no `schema`.
    definitions: Sequence[str]
    places: Sequence[int]
    pushdown: bool
    placement: str | None
    partition_bytes: int
    header: bool
    dialect: Dialect


def _choice(given: Mapping[str, str], name: str, choices: Sequence[str]) -> str:
    if given[name].lower() not in choices:
        raise ValueError(f"option {name} must be {' or '.join(choices)}, not {given[name]!r}")
    return given[name].lower()


def _flag(given: Mapping[str, str], name: str) -> bool:
    return _choice(given, name, ("true", "false")) == "true"


def _character(name: str, value: str) -> str:
    if len(value) != 1 or not value.isascii() or value in "\0\r\n":
        raise ValueError(
            f"option {name} must be one ASCII character, and no NUL or line end, not {value!r}"
        )
    return value


def _dialect(given: Mapping[str, str], sep_name: str) -> Dialect:
    sep = _character(sep_name, "\t" if given[sep_name] == "\\t" else given[sep_name])
    quote = given["quote"] and _character("quote", given["quote"])
    escape = _character("escape", given["escape"])
    if sep in (quote, escape):
        raise ValueError(f"option {sep_name} must differ from quote and escape, but is {sep!r}")
    return Dialect(sep, quote, escape, given["nullValue"])


def _shards(given: Mapping[str, str]) -> list[Shard]:
    if not given["path"]:
        raise ValueError("the sode source needs one table's name, as in load('lineitem.tbl')")
    text, local = given["targets"], _flag(given, "local")
    targets = [target.strip() for target in text.split(",")] if text else []
    if local and len(targets) > 1:
        raise ValueError("with local, option targets names at most one: that of the file's disk")
    if not (local or targets) or not all(targets) or len(set(targets)) < len(targets):
        raise ValueError(
            "option targets must list each target once, as in tcp://A:4420,tcp://B:4420"
        )
    return [Shard(target, given["path"], local) for target in targets or [""]]


def _places(definitions: Sequence[str], columns: str) -> list[int]:
    if not columns:
        return list(range(len(definitions)))
    if not definitions:
        raise ValueError("option columns needs the table's DDL as .option('schema', ...)")
    names = [_ddl.name_of(definition).lower() for definition in definitions]
    places = []
    for column in _ddl.split_list(columns):
        name = (_ddl.name_of(column) if column.startswith("`") else column).lower()
        if names.count(name) != 1:
            raise ValueError(f"option columns names {column!r}, which is not once in the schema")
        if names.index(name) in places:
            raise ValueError(f"option columns names {column!r} twice")
        places.append(names.index(name))
    return places


def parse(options: Mapping[str, str]) -> Options:
    """`options` ignores the case of its keys, as Spark's does."""
    if unknown := sorted({*map(str.lower, options)} - {*map(str.lower, _DEFAULTS)}):
        raise ValueError(
            f"the sode source does not support option {', '.join(unknown)}. "
            f"It has: {', '.join(_DEFAULTS)}"
        )
    given = {name: options.get(name, default) for name, default in _DEFAULTS.items()}
    _choice(given, "mode", ("permissive",))
    size = given["partitionBytes"]
    if not size.isdecimal() or int(size) == 0:
        raise ValueError(f"option partitionBytes must be a positive integer, not {size!r}")
    definitions = _ddl.split_list(given["schema"]) if given["schema"] else []
    places = _places(definitions, given["columns"])
    return Options(
        shards=_shards(given),
        definitions=[definitions[place] for place in places],
        places=places,
        pushdown=_flag(given, "pushdown"),
        placement=given["placement"] or None,
        partition_bytes=int(size),
        header=_flag(given, "header"),
        dialect=_dialect(given, "sep" if "sep" in options else "delimiter"),
    )
