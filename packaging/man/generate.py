# SPDX-License-Identifier: BSD-3-Clause
"""generate.py BUILD: writes the man pages in BUILD/man."""

import sys
from pathlib import Path

from commands import command_pages
from library import write_header_page
from roff import ROOT

build = Path(sys.argv[1])
for page in command_pages(build / "bin"):
    page.write(build / "man")
for header in (ROOT / "include/sode").glob("*.h"):
    write_header_page(header, build / "man")
