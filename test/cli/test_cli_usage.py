# SPDX-License-Identifier: BSD-3-Clause
"""The command line."""

import pytest
from harness import ROOT

COMMANDS = [
    "verify",
    "chain",
    "scan",
    "pull",
    "explain",
    "native",
    "kv create",
    "kv get",
    "kv range",
    "kv compare",
    "format",
    "ls",
    "put",
    "get",
    "rm",
    "grow",
    "fsck",
    "zone report",
    "zone append",
    "zone get",
    "zone finish",
    "zone reset",
    "top",
    "metrics",
    "doctor",
]


def test_every_command_is_listed_and_has_help(sode):
    overview = sode.ok("--help")
    assert sode.ok("kv", "-h") == overview
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert sode.ok(*command.split(), "--help").startswith(f"Usage: sode {command} ")


def test_the_version_is_the_release_s(sode):
    assert sode.ok("--version") == f"sode {(ROOT / 'VERSION').read_text()}"


def test_no_command_is_wrong_usage(sode):
    assert sode.run() == (2, "", sode.ok("--help"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("frobnicate", "command 'frobnicate'"),
        ("kv", "command 'kv'"),
        ("verify --frobnicate p.o", "--frobnicate"),
        ("verify", "verify takes PROG.o"),
        ("verify a.o b.o", "verify takes PROG.o"),
        ("verify p.o --force", "verify does not take --force"),
        ("chain p.o f --offset", "--offset"),
        ("chain p.o f --out=", "--out cannot be empty"),
        ("chain p.o f --length 0", "--length must be a number from 1 to 262144"),
        ("chain p.o f --length 4294967808", "--length must be"),
        ("chain p.o f --offset=-1", "--offset must be"),
        ("chain p.o f --timeout 60001", "--timeout must be"),
        ("chain p.o f --chunk 9", "chain does not take --chunk"),
        ("scan p.o f --chunk 0", "--chunk must be a number from 1 to 67108864"),
        ("scan p.o f --fuel 4294967296", "--fuel must be a number from 1 to 4294967295"),
        ("scan p.o f --write in", "needs --target"),
        ("scan p.o f --target t --append in --out o", "takes no --out"),
        ("scan p.o f --target t --append in --write in", "not both"),
        ("scan p.o f --target t --append in --offset 0", "--append writes at the end"),
        ("scan p.o f --profile-period 9 --placement host", "--placement periodic"),
        ("chain p.o f --local --profile p.json", "--profile is for the embedded target"),
        ("explain", "explain takes FILE"),
        ("explain f --placement host", "explain does not take --placement"),
        ("ls --target t --local", "ls does not take --local"),
        ("kv create f --v --d 0", "--depth must be"),
        ("kv create f --ve --ver --depth 0", "--depth must be"),
        ("chain p.o f --l 0", "--length must be"),
        ("native p.c", "native takes PROG.c FILE"),
        ("native p.c f --fuel 9", "native does not take --fuel"),
        ("native p.c f --target t", "native reads a local file"),
        ("verify p.o" + " --extension x" * 17, "16 times at most"),
        ("kv create f", "kv create needs --depth"),
        ("kv create f --depth 0", "--depth must be"),
        ("kv create f --depth 12", "--depth must be"),
        ("kv get f", "kv get takes FILE KEY..."),
        ("kv range f 5 4", "TO must be a number from 5"),
        ("format", "format needs --target"),
        ("ls", "ls needs --target"),
        ("put f", "put needs --target"),
        ("get f", "get needs --target"),
        ("rm f", "rm needs --target"),
        ("top", "top takes SOCKET"),
        ("top s --interval 0", "--interval must be"),
        ("metrics s --target t", "metrics does not take --target"),
        ("metrics s --listen 65536", "port must be a number from 0 to 65535"),
        ("metrics s --listen :80", "takes PORT or HOST:PORT"),
        ("doctor a b", "doctor takes [SOCKET]"),
    ],
)
def test_wrong_usage_exits_2_and_names_the_fault(sode, line, message):
    assert message in sode.fails(*line.split(), status=2)


@pytest.mark.parametrize("key", ["", "+1", "-1", "1k", "1.0", "0x", "0x0x1", str(2**64)])
def test_a_malformed_number_is_refused(sode, key):
    assert f"not '{key}'" in sode.fails("kv", "get", "f", "--", key, status=2)


def test_options_may_stand_anywhere(sode):
    sode.ok("--depth", 1, "kv", "create", "a")
    sode.ok("kv", "--depth=1", "create", "--", "--b")
    assert (sode.cwd / "a").read_bytes() == (sode.cwd / "--b").read_bytes()
