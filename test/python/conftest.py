# SPDX-License-Identifier: BSD-3-Clause
"""The tests of one file share an embedded target and a connection. Each has an empty volume."""

import pytest
import sode
from harness import BUILD


@pytest.fixture(scope="module")
def embedded():
    with sode.EmbeddedTarget(size=64 << 20, tcp=True) as target:
        yield target


@pytest.fixture(scope="module")
def connection(embedded):
    with embedded.connect() as connection:
        yield connection


@pytest.fixture
def mounted(connection):
    connection.format(cluster_size=65536, force=True)
    with connection.mount() as volume:
        yield volume


@pytest.fixture
def make_file(mounted):
    def make(data=b"", name="file"):
        file = mounted.open(name, create=True, exclusive=True)
        file.write(data)
        return file

    return make


@pytest.fixture(scope="module")
def list_sum(connection):
    return connection.load(BUILD / "examples/list_sum.o")


@pytest.fixture(scope="module")
def count_byte(connection):
    return connection.load(BUILD / "examples/count_byte.o", scan=True)


@pytest.fixture(scope="module")
def expand(connection):
    """Turns each pair of a count and a byte into that run."""
    return connection.load(sode.shipped_program("bitmap"), scan=True)
