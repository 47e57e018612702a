# SPDX-License-Identifier: BSD-3-Clause
"""Section 3: a page for each public header, from its comments."""

import re
from pathlib import Path

from roff import Page

# A part's title, or a comment and the code that it describes. A blank line ends that, unless the
# next is indented.
PART = re.compile(
    r"^/\* ---- (?P<title>.*) ---- \*/"
    r"|^/\*\*(?P<comment>(?s:.*?))\*/\n(?P<code>(?:(?!/\*\*).+\n|\n(?=\t))*)",
    re.MULTILINE,
)
FUNCTION = re.compile(r"^\w[\w ]* \*?(sode_\w+)\((?!\*)", re.MULTILINE)


def add_comment(page: Page, comment: str) -> None:
    text = re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).replace("`", "")
    for paragraph in re.split(r"\n\n|\n(?=\\)", text.strip().removeprefix("\\file")):
        if paragraph.startswith("    "):
            page.code(paragraph)
        elif words := " ".join(paragraph.split()):
            words = re.sub(r"^\\param (\w+)", r"\1:", words)
            page.paragraph(words.replace("\\return", "Returns"))


def page_name(header: Path) -> str:
    return "libsode" if header.stem == "sode" else f"libsode-{header.stem}"


def write_header_page(header: Path, directory: Path) -> None:
    """Each of the header's functions is another name for the page."""
    text = header.read_text()
    page = Page(page_name(header), 3, f"SODE's interface in sode/{header.name}")
    page.heading("SYNOPSIS")
    page.code(f"#include <sode/{header.name}>")
    page.heading("DESCRIPTION")
    for part in PART.finditer(text):
        if part["title"]:
            page.heading(part["title"])
        elif part["code"]:
            page.code(part["code"])
            page.lines.append(".RS")
            add_comment(page, part["comment"])
            page.lines.append(".RE")
        else:
            add_comment(page, part["comment"])
    page.heading("SEE ALSO")
    others = sorted(f"{page_name(h)}(3)" for h in header.parent.glob("*.h") if h != header)
    page.text(", ".join(["sode(1)", *others]))
    page.write(directory)
    for function in FUNCTION.findall(text):
        page.write_alias(directory, function)
