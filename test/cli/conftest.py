# SPDX-License-Identifier: BSD-3-Clause

import functools
import tempfile
from pathlib import Path

import pytest
from cli_support import Sode, compile_extension, compile_program
from harness import ROOT


@pytest.fixture
def sode(tmp_path):
    """The command, with no --target. Whatever a test does with it, it must leave nothing behind."""
    with tempfile.TemporaryDirectory(prefix="cli-", dir="/tmp") as tmp:
        command = Sode(tmp_path, Path(tmp))
        yield command
        assert command.leftovers() == []


@pytest.fixture
def remote(sode, target):
    """The command, on the empty volume of a running target."""
    command = sode.using("--target", target.vfio)
    command.ok("format")
    return command


@pytest.fixture(params=["sode", "remote"], ids=["embedded", "target"])
def either(request):
    """Runs a test without --target and with it."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def program(tmp_path):
    """program(source, name="prog.o") compiles C that already has sode/bpf.h."""
    return lambda source, name="prog.o", **args: compile_program(tmp_path / name, source, **args)


@pytest.fixture(scope="session")
def extension(tmp_path_factory):
    """extension(name) is examples/NAME.c, as a shared library."""
    directory = tmp_path_factory.mktemp("extensions")
    return functools.cache(
        lambda name: compile_extension(ROOT / f"examples/{name}.c", directory / f"{name}.so")
    )
