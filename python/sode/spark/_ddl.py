# SPDX-License-Identifier: BSD-3-Clause
"""Finds the columns in a schema's DDL. Spark parses their types, but only with a session."""

import re

_TOKEN = re.compile(r"""`(?:[^`]|``)*`|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|.""", re.S)
_NAME = re.compile(r"`((?:[^`]|``)*)`|\w+")


def split_list(text: str) -> list[str]:
    """Cuts at the commas that are outside quotes and brackets."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "<")) - (token in (")", ">"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def name_of(definition: str) -> str:
    """The name that a column's definition starts with."""
    match = _NAME.match(definition)
    if not match:
        raise ValueError(f"{definition!r} does not start with a column's name")
    return match[0] if match[1] is None else match[1].replace("``", "`")
