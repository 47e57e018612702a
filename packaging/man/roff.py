# SPDX-License-Identifier: BSD-3-Clause
"""A man page, built from plain text."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
VERSION = (ROOT / "VERSION").read_text().strip()
SPECIAL = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "^": r"\(ha", "~": r"\(ti"}


def escape(text: str) -> str:
    """One line, in which nothing is a request and all can be pasted into a shell."""
    return r"\&" + "".join(SPECIAL.get(c, c if c.isascii() else rf"\[u{ord(c):04X}]") for c in text)


class Page:
    def __init__(self, name: str, section: int, summary: str) -> None:
        self.name = name
        self.section = section
        title = f'.TH {name.upper()} {section} "" "SODE {VERSION}" SODE'
        self.lines = [".nr HY 0", title, ".nh", ".ad l"]
        self.heading("NAME")
        self.text(f"{name} - {summary}")

    def heading(self, title: str) -> None:
        self.lines.append(f".SH {escape(title.upper())}")

    def text(self, text: str) -> None:
        self.lines.append(escape(text))

    def paragraph(self, text: str) -> None:
        self.lines += [".PP", escape(text)]

    def item(self, term: str, text: str) -> None:
        self.lines += [".TP", rf"\fB{escape(term)}\fP", escape(text)]

    def code(self, text: str) -> None:
        self.lines += [".PP", ".EX", *map(escape, text.expandtabs().splitlines()), ".EE"]

    def write(self, directory: Path) -> None:
        path = directory / f"man{self.section}/{self.name}.{self.section}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(self.lines) + "\n")

    def write_alias(self, directory: Path, name: str) -> None:
        section = self.section
        (directory / f"man{section}/{name}.{section}").write_text(
            f".so man{section}/{self.name}.{section}\n"
        )
