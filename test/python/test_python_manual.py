# SPDX-License-Identifier: BSD-3-Clause
"""docs/python.md agrees with the package. test/install/test_pip.py runs its examples."""

import builtins
import re

import sode
from harness import ROOT

PAGE = (ROOT / "docs/python.md").read_text()


def test_it_names_every_method():
    rows = re.findall(r"^\| `([A-Z]\w+)` \|.*\|(.*)\|$", PAGE, re.M)
    objects = {getattr(sode, name): has for name, has in rows if not name.endswith("Error")}
    assert len(objects) == 6
    for kind, has in objects.items():
        public = {name for name in [*dir(kind), *kind.__annotations__] if name[0] != "_"}
        assert set(re.findall(r"`(\w+)`", has)) == public - {"close", "closed"}


def test_it_lists_every_exception_with_its_base():
    rows = dict(re.findall(r"^\| `(\w+Error)` \| (?:`(\w+)` )?\|", PAGE, re.M))
    assert {*rows, "Error", "ProgramError"} == {n for n in sode.__all__ if n.endswith("Error")}
    for name, base in rows.items():
        assert getattr(sode, name).__bases__[-1] is (vars(builtins) | vars(sode))[base or "Error"]
