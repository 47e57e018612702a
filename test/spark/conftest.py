# SPDX-License-Identifier: BSD-3-Clause
"""One Spark cluster and one pair of targets, for all the tests here."""

import contextlib
import itertools
import tempfile

import pytest
from harness import Target, ram_config, with_small_pool
from sode.spark import _targets, put_table
from store_support import sode

from bench.spark import cluster

# Short queries end before the JVM's second compiler would pay.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"


@pytest.fixture(scope="package")
def spark(tmp_path_factory):
    settings = {f"spark.{side}.extraJavaOptions": QUICK_JVM for side in ("driver", "executor")}
    with cluster.session(tmp_path_factory.mktemp("spark"), **settings) as session:
        yield session


@pytest.fixture(scope="package")
def pair():
    """Two targets with volumes."""
    with contextlib.ExitStack() as cleanup:
        targets = []
        for _ in range(2):
            directory = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sode-"))
            targets.append(target := Target(directory, with_small_pool(ram_config(mib=256))))
            target.start()
            cleanup.callback(target.stop)
            sode(target, "format", "--cluster-size", "65536")
        yield targets


@pytest.fixture(scope="package")
def store(pair, tmp_path_factory):
    """store(text) spreads a table over the pair. It returns a local copy, and the options."""
    directory, numbers = tmp_path_factory.mktemp("tables"), itertools.count()
    addresses = [target.tcp for target in pair]

    def put(text, header=False):
        path = directory / f"{next(numbers)}.csv"
        path.write_bytes(text)
        put_table(path, path.name, addresses, header=header)
        return path, {"path": path.name, "targets": ",".join(addresses), "header": str(header)}

    return put


@pytest.fixture(autouse=True)
def disconnect():
    """A reader that ran in this process would keep its connections, and reconnect them."""
    yield
    for target in list(_targets._links):
        _targets._forget(target)
