# SPDX-License-Identifier: BSD-3-Clause
"""What the manual points at is there: files, anchors, make's targets, tests and benchmarks."""

import collections
import itertools
import os
import re
import shlex
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from harness import BUILD, PATIENCE, ROOT
from pages import PAGES, blocks, spans, tokens


def anchors(page):
    """As GitHub makes them."""
    seen = collections.Counter()
    for token, title in itertools.pairwise(tokens(page)):
        if token.type == "heading_open":
            text = "".join(span.content for span in title.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    """Each link within the tree, as a path from its root and an anchor."""
    for span in spans(page, "link_open"):
        url = urlsplit(span.attrs["href"])
        if not url.scheme:
            path = os.path.join(os.path.dirname(page), unquote(url.path)) if url.path else page
            yield os.path.normpath(path), unquote(url.fragment)


def commands(program):
    """The arguments of each use of a program, in the text or in any block of commands."""
    texts = [span.content for page in PAGES for span in spans(page, "code_inline")]
    texts += [b.text for page in PAGES for b in blocks(page) if b.language in ("sh", "console")]
    start = rf"^(?:\$ |sudo |\w+=\S+ )*(?:build/bin/)?{program} (.*)"
    lines = re.findall(start, "\n".join(texts).replace("\\\n", ""), re.M)
    assert lines
    return {tuple(shlex.split(re.split(r" (?:\||&&) ", line)[0], comments=True)) for line in lines}


def bench(*args):
    line = [BUILD / "bin/sode_bench", "--dry-run", *args]
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE)


def test_links_lead_to_files_and_headings():
    broken = [
        f"{page}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not (ROOT / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {path for path, _ in links("README.md")} <= {"README.md"}


def test_make_has_the_targets():
    makefiles = [ROOT / "Makefile", *ROOT.glob("mk/*.mk"), *ROOT.glob("*/build.mk")]
    makefiles += ROOT.glob("test/*/build.mk")
    rules = re.findall(r"^([a-z][a-z -]*):", "".join(p.read_text() for p in makefiles), re.M)
    named = {word for args in commands("make") for word in args if re.fullmatch(r"\w[a-z-]+", word)}
    assert named - set(" ".join(rules).split()) == set()


def test_the_tests_that_are_named_exist():
    words = [word for args in commands("make") for word in args]
    named = [word.split("=", 1)[1] for word in words if word.startswith("PYTEST_ARGS=test/")]
    line = [sys.executable, "-m", "pytest", "--collect-only", "--quiet", *named]
    listed = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE)
    assert named and [name for name in named if name not in listed.stdout] == [], listed.stderr


def test_each_benchmark_takes_its_options_and_selects_something():
    # `run` and `sim` need their page's files, so they are checked with its other examples.
    named = [args for args in commands("sode_bench") if args[0] not in ("run", "sim")]
    results = {args: bench(*args) for args in named}
    assert {args: r.stderr[:200] for args, r in results.items() if r.returncode != 0} == {}


@pytest.mark.parametrize("suite", ["dispatch", "stores", "scan", "zcsd", "files"])
def test_that_check_sees_a_pattern_that_selects_nothing(suite):
    result = bench(suite, "--cells", "absent")
    assert result.returncode == 1 and "matches 'absent'" in result.stderr
