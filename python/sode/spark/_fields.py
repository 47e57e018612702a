# SPDX-License-Identifier: BSD-3-Clause
"""Splits any line into fields as Spark's CSV reader does, however badly it is quoted."""

from dataclasses import dataclass

# What Java's trim() removes, and what may follow a closing quote.
BLANKS = "".join(map(chr, range(ord(" ") + 1)))


@dataclass(frozen=True)
class Dialect:
    sep: str
    # Empty for none.
    quote: str
    escape: str
    null: str


def _find_sep(line: str, at: int, sep: str) -> int:
    found = line.find(sep, at)
    return len(line) if found < 0 else found


def _after_closing_quote(line: str, at: int, value: str, dialect: Dialect) -> tuple[str, int]:
    """Blanks are dropped. Anything else shows that the quotes were part of the value."""
    end = _find_sep(line, at, dialect.sep)
    quote, rest = dialect.quote, line[at:end].lstrip(BLANKS)
    if not rest:
        return value, end
    # Spark adds a quote to a line's last field, if one follows blanks and one other character.
    added = end == len(line) and line[at] in BLANKS and rest.find(quote) == 1
    return quote + value + quote + line[at:end] + quote * added, end


def _quoted(line: str, start: int, dialect: Dialect) -> tuple[str, int]:
    """The value whose opening quote is at `start`, and where it ends."""
    quote, escape = dialect.quote, dialect.escape
    value = ""
    # A quote or an escape whose meaning depends on what follows.
    pending = ""
    # An escape straight after a lone quote makes Spark take the next separator for nothing.
    lost_seps = 0
    for at in range(start + 1, len(line)):
        char = line[at]
        if lost_seps and char == dialect.sep:
            lost_seps -= 1
            pending = ""
        elif char not in (quote, escape):
            if pending == quote and not lost_seps:
                return _after_closing_quote(line, at, value, dialect)
            value += char if lost_seps and pending == escape else pending + char
            pending = ""
        elif pending == escape:
            value += char
            pending = ""
        elif pending == quote and char == escape:
            value += quote + escape
            lost_seps += 1
            pending = ""
        else:
            value += pending
            pending = char
    return quote if start == len(line) - 1 else value, len(line)


def split(line: str, dialect: Dialect) -> list[str | None]:
    """A field that is empty and has no quotes is None."""
    if not dialect.quote or dialect.quote not in line:
        return [field or None for field in line.split(dialect.sep)]
    fields: list[str | None] = []
    at = 0
    while at <= len(line):
        if line.startswith(dialect.quote, at):
            value, end = _quoted(line, at, dialect)
            fields.append(value)
        else:
            end = _find_sep(line, at, dialect.sep)
            fields.append(line[at:end] or None)
        at = end + 1
    return fields
