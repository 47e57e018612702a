# SPDX-License-Identifier: BSD-3-Clause
"""The manual, parsed. docs/testing.md says how examples are written, and what a marker means."""

import functools
import re
from dataclasses import dataclass

from harness import ROOT
from markdown_it import MarkdownIt

PAGES = [
    str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
]


@dataclass
class Block:
    place: str
    language: str
    text: str
    markers: dict[str, str]

    @property
    def runs_here(self):
        return not self.markers.keys() & {"not run", "run by"}

    def steps(self):
        """A console block's commands, each with its output. Any other block is one, with None."""
        if self.language != "console":
            return [(self.text, None)]
        steps = re.split(r"^\$ ", self.text, flags=re.M)[1:]
        return [re.fullmatch(r"(.*?[^\\])\n(.*)", step, re.S).groups() for step in steps]


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def spans(page, kind):
    """The inline tokens of one kind, such as code_inline or link_open."""
    return [span for token in tokens(page) for span in token.children or [] if span.type == kind]


def _last_column(rest):
    table = rest[: [token.type for token in rest].index("table_close")]
    cells = [table[i - 2] for i, token in enumerate(table) if token.type == "tr_close"]
    return [span.content for cell in cells for span in cell.children if span.type == "code_inline"]


@functools.cache
def blocks(page):
    """Its blocks of code, in order. A table marked `commands` gives one for each command."""
    found, markers = [], {}
    for index, token in enumerate(tokens(page)):
        place = f"{page}:{token.map[0] + 1}" if token.map else page
        if token.type == "html_block":
            markers |= re.findall(r"<!-- ([a-z ]+): (.*?) -->", token.content, re.S)
            continue
        if token.type in ("fence", "code_block"):
            found.append(Block(place, token.info, token.content, markers))
        elif token.type == "table_open" and "commands" in markers:
            for command in _last_column(tokens(page)[index:]):
                skip = {"not run": "it is a test"} if command.startswith("make ") else {}
                found.append(Block(place, "sh", f"{command}\n", skip))
        else:
            assert not markers, f"{place}: the marker above must stand just before a block"
        markers = {}
    return found
