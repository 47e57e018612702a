# SPDX-License-Identifier: BSD-3-Clause
"""Section 1, from each command's --help, and from the prose in NAME.man."""

import argparse
import re
import runpy
import subprocess
from collections.abc import Iterator
from pathlib import Path

from roff import ROOT, Page

# A line, with those that continue it: by a deep indent, or in a paragraph by having none.
ENTRY = re.compile(r"^\S.*:$|^\S.*(?:\n\S.*)*|^ +\S.*(?:\n {8}.*)*", re.MULTILINE)
USAGE = re.compile(r"(?:[Uu]sage: )?(.*(?:\n {7}.*)*)")
COMMAND = re.compile(r"^  ([a-z]+(?: [a-z]+)?) ", re.MULTILINE)


def help_of(program: Path, *command: str) -> str:
    return subprocess.check_output(
        [program.name, *command, "--help"], executable=program, encoding="utf-8"
    )


def split_usage(text: str) -> tuple[str, str]:
    _, usage, rest = USAGE.split(text.expandtabs(), maxsplit=1)
    return usage.replace("\n" + " " * 7, "\n"), rest


def add_entries(page: Page, text: str) -> None:
    for entry in ENTRY.findall(text):
        if entry.startswith(" "):
            term, *meaning = re.split(r"\s{2,}(?![<\s])", entry.strip())
            page.item(" ".join(term.split()), " ".join(meaning))
        elif entry.endswith(":"):
            page.heading(entry.removesuffix(":"))
        else:
            page.paragraph(" ".join(entry.split()))


def page_of(name: str, summary: str, text: str, prose: str) -> Page:
    """`prose` is roff. What follows its line `.\\" help` goes after the help."""
    usage, rest = split_usage(text)
    before, after = (Path(__file__).parent / f"{prose}.man").read_text().split('.\\" help\n')
    page = Page(name, 1, summary)
    page.heading("SYNOPSIS")
    page.code(usage)
    page.lines += before.splitlines()
    add_entries(page, rest)
    page.lines += after.splitlines()
    return page


def rpc_help() -> str:
    """Each of the plug-in's methods, as a heading and its arguments."""
    methods = argparse.ArgumentParser(prog="sode_rpc").add_subparsers()
    runpy.run_path(str(ROOT / "python/sode/rpc.py"))["spdk_rpc_plugin_initialize"](methods)
    text = "sode_rpc [-s SOCKET] METHOD [ARGUMENT]...\n"
    for name, parser in methods.choices.items():
        _, rest = split_usage(parser.format_help())
        text += f"\n{name}:\n" + re.sub(r"^(\S.*:|  -h, .*)$", "", rest, flags=re.MULTILINE)
    return text


def command_pages(programs: Path) -> Iterator[Page]:
    overview = help_of(programs / "sode")
    yield page_of("sode", "run eBPF programs beside the data", overview, "sode")
    for command in COMMAND.findall(overview):
        usage, summary, rest = help_of(programs / "sode", *command.split()).split("\n", 2)
        name = "-".join(["sode", *command.split()])
        yield page_of(name, summary.removesuffix("."), f"{usage}\n{rest}", "subcommand")
    for name, summary in [
        ("sode_tgt", "an NVMe-oF target that runs eBPF programs"),
        ("sode_bench", "measure SODE against plain reads"),
    ]:
        yield page_of(name, summary, help_of(programs / name), name)
    yield page_of("sode_rpc", "configure a running SODE target", rpc_help(), "sode_rpc")
