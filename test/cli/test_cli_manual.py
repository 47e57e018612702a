# SPDX-License-Identifier: BSD-3-Clause
"""The manual's examples, run as they are printed."""

import os
import re

import pytest
from cli_support import untimed
from harness import BUILD, ROOT, ram_config

PAGES = ["debugging.md", "extending.md"]
TARGET = "sode_tgt -c examples/ram.json -r /var/tmp/sode.sock "


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def steps(page):
    """Each command, with the output that follows it."""
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        yield re.fullmatch(r"(.*?[^\\])\n(.*)", step, re.DOTALL).groups()


def steady(output):
    return re.sub(r"0x[0-9a-f]{6,}", "ADDRESS", untimed(output))


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_print_what_is_shown(sode, start_target, page):
    for name, place in [("build", BUILD), *((n, ROOT / n) for n in ("examples", "include"))]:
        (sode.cwd / name).symlink_to(place)
    env = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "TMPDIR": str(sode.tmp)}
    endpoint = str(sode.tmp / "absent")
    ran = 0
    for command, shown in steps(page):
        # The same target, but on private paths.
        if command.startswith("sode_tgt"):
            options = command.removeprefix(TARGET).removesuffix(" &").split()
            endpoint = start_target(ram_config(), options=options, cwd=sode.cwd).vfio
            continue
        line = command.replace("/var/tmp/sode0", endpoint).replace("clang-19", env["CLANG"])
        status, out, _ = sode.run("-c", f"exec 2>&1; {line}", program="sh", env=env)
        pattern = re.escape(steady(shown)).replace(re.escape("...\n"), r"(.*\n)*")
        assert re.fullmatch(pattern, steady(out)), f"$ {command}\n{out}"
        assert status == (1 if "sode: " in shown else 0)
        ran += 1
    assert ran > 5


@pytest.mark.parametrize("page", PAGES)
def test_the_code_is_quoted_from_the_examples(page):
    sources = "".join(path.read_text() for path in (ROOT / "examples").glob("*.c"))
    quotes = blocks(page, "c")
    assert quotes and [quote for quote in quotes if quote not in sources] == []
