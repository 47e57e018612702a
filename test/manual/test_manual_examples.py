# SPDX-License-Identifier: BSD-3-Clause
"""The manual's examples, taken from its pages and run or compiled as they are printed."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ROOT
from page_shell import PageShell, shows
from pages import PAGES, blocks

MARKERS = {"not run", "run by", "varies", "continues", "file", "given", "fails"}
CHECKED = {"sh", "console", "c", "cpp", "json", "text"}
HEADERS = ["err.h", "fcntl.h", "stdio.h", "sode/sode.h"]


def examples(page, *languages):
    return [block for block in blocks(page) if block.language in languages and block.runs_here]


def continued(page):
    return next((b.markers["continues"] for b in blocks(page) if "continues" in b.markers), None)


def session(first):
    return [first, *(page for page in PAGES if continued(page) == first)]


@pytest.mark.parametrize(
    "first", [page for page in PAGES if examples(page, "sh", "console") and not continued(page)]
)
def test_the_commands_work_and_print_what_is_shown(first):
    pages = session(first)
    # pytest's own directories are too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="sode-") as directory:
        shell = PageShell(Path(directory))
        for block in (block for page in pages for block in blocks(page)):
            if "file" in block.markers:
                (shell.cwd / block.markers["file"]).write_text(block.text)
        shell.check([block for page in pages for block in examples(page, "sh", "console")])


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "c", "cpp")])
def test_the_code_is_quoted_from_the_examples_or_compiles(page):
    sources = "".join(path.read_text() for path in (ROOT / "examples").rglob("*.[ch]"))
    for block in examples(page, "c", "cpp"):
        if block.text in sources:
            continue
        source = block.text
        if "given" in block.markers:
            includes = "".join(re.findall(r"^#include.*\n", source, re.M))
            body = re.sub(r"^#include.*\n", "", source, flags=re.M)
            source = f"{includes}void example(void) {{ {block.markers['given']}\n{body} }}"
        language = ["c++", "-std=c++17"] if block.language == "cpp" else ["c"]
        line = [
            os.environ["CLANG"],
            "-fsyntax-only",
            "-Werror",
            "-D_GNU_SOURCE",
            f"-I{ROOT}/include",
        ]
        line += [*(f"--include={header}" for header in HEADERS), "-x", *language, "-"]
        compiled = subprocess.run(line, input=source, capture_output=True, text=True)
        assert compiled.returncode == 0, f"{block.place}\n{compiled.stderr}"


def test_every_other_block_is_data_or_says_why_it_is_not_run():
    for page in PAGES:
        for block in blocks(page):
            assert block.markers.keys() <= MARKERS, block.place
            assert block.language in CHECKED or not block.runs_here, block.place
            assert block.language != "console" or block.text.startswith("$ "), block.place
            if test := block.markers.get("run by"):
                assert Path(page).name in (ROOT / test).read_text(), block.place
        for block in examples(page, "json"):
            json.loads(block.text)
        if first := continued(page):
            assert examples(first, "sh", "console") and not continued(first), page


def test_a_failure_or_other_output_is_noticed(tmp_path):
    results = PageShell(tmp_path).run(["false\necho 7", "false | cat", "x=1", "echo $x"])
    assert list(results) == [(True, "7\n"), (True, ""), (False, ""), (False, "1\n")]
    assert shows("...\n7 in 1.5 us\n", "a\nb\n7 in 2.25 us\n")
    assert not shows("7\n", "8\n") and not shows("7\n", "7\nmore\n")
    assert shows("hops: 7\n", "hops: 8\n", "numbers") and not shows("a: 7\n", "b: 7\n", "numbers")
