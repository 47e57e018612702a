# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures for every suite. `make test` sets SODE_BUILD, SPDK_DIR, CLANG and SODE_TEST_BINS."""

import contextlib
import os
import signal
import tempfile
from pathlib import Path

import pytest
from filesystems import filesystem, make_filesystem, partition, serve_filesystem  # noqa: F401
from harness import BUILD, LONG, Target, ram_config, with_small_pool
from peer import Peer
from scheduling import Worker
from store_support import sode

# Targets share their CPUs with clients, provers and other tests.
os.environ.setdefault("SODE_REST_AFTER_US", "10")

# Otherwise every client and target would prove the same few programs, for a third of the time.
if not LONG:
    (BUILD / "test/proofs").mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ.setdefault("SODE_PROOF_DIR", str((BUILD / "test/proofs").resolve()))


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.pluginmanager.register(Worker(Path(config.option.basetemp).parent))
    else:
        # A shell's background job ignores SIGINT, and so would the children that tests send it to.
        # A worker inherits this. It could not do it itself, as it may not run on its main thread.
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_proofs(request, monkeypatch):
    if request.node.get_closest_marker("own_proofs"):
        monkeypatch.delenv("SODE_PROOF_DIR", raising=False)


@pytest.fixture(scope="session")
def effort():
    """effort(short, long) is whichever this round calls for."""
    return lambda short, long: long if LONG else short


def target_maker():
    def stop(target):
        if target.process and target.process.returncode is None:
            assert target.stop() == 0, f"the target did not end cleanly:\n{target.log()}"

    with contextlib.ExitStack() as cleanup:

        def make(config):
            # pytest's own directories are too long for a socket's path.
            directory = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sode-"))
            target = Target(directory, config)
            cleanup.callback(stop, target)
            return target

        yield make


@pytest.fixture
def make_target():
    """make_target(config) is a Target that has not started. The test's end stops it."""
    yield from target_maker()


@pytest.fixture(scope="module")
def make_shared_target():
    """The same, for a target that lasts until its file's tests have ended."""
    yield from target_maker()


@pytest.fixture
def start_target(make_target, request):
    """start_target(config, cpumask=None) is a Target that serves. See harness.ram_config()."""

    as_given = LONG or request.node.get_closest_marker("default_pool")

    def start(config, **spawn_args):
        target = make_target(config if as_given else with_small_pool(config))
        target.start(**spawn_args)
        return target

    return start


@pytest.fixture
def target(start_target):
    """examples/ram.json, with a 64 MiB disk that is not formatted."""
    return start_target(ram_config())


@pytest.fixture
def volume(start_target):
    """A target with an empty volume of 256 MiB, in small clusters."""
    target = start_target(ram_config(mib=256))
    sode(target, "format", "--cluster-size", "65536")
    return target


@pytest.fixture(params=["vfio", "tcp"])
def transport(request):
    """Runs a test once for each transport: connect to getattr(target, transport)."""
    return request.param


@pytest.fixture
def start_peer(make_target):
    """start_peer() is a Peer. The test's end closes it, before it stops the targets."""
    with contextlib.ExitStack() as cleanup:
        yield lambda *args, **kwargs: cleanup.enter_context(
            contextlib.closing(Peer(*args, **kwargs))
        )
