# SPDX-License-Identifier: BSD-3-Clause
"""Files, chains, scans and pulls give what the same work gives in Python."""

import os
import random
import re
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sode
from harness import BUILD, example_config, params_of
from python_support import LIST, numbers
from store_support import run

TEXT = bytes(random.Random(1).choices(b"abc\n", k=300_001))
PLACEMENTS = ["device", "host", "auto"]


def counts(data, byte, chunk_size):
    return [data[at : at + chunk_size].count(byte) for at in range(0, len(data), chunk_size)]


def test_a_file_is_written_read_and_cut(mounted):
    with mounted.open("file", create=True) as file:
        assert file.write(TEXT, 3) == len(TEXT)
        file.sync()
        assert file.read() == bytes(3) + TEXT
        assert file.read(5, 4) == TEXT[1:6]
        assert file.read(1 << 60, file.size - 2) == TEXT[-2:]
        assert file.read(offset=1 << 40) == b""
        tail = bytearray(b"....")
        assert file.readinto(tail, file.size - 2) == 2
        assert tail == TEXT[-2:] + b".."
        file.truncate(4)
        assert file.read() == bytes(3) + TEXT[:1]
    assert mounted.open("file", truncate=True).size == 0


def test_names_are_listed_linked_renamed_and_deleted(mounted, make_file):
    odd = os.fsdecode(b"a/\xff \xc3\xa9\n")
    for name in ("b", odd, "a/1"):
        make_file(b"xy", name)
    assert list(mounted.list()) == ["a/1", odd, "b"]
    mounted.hard_link("b", "c")
    mounted.rename("b", "d")
    mounted.delete(odd)
    mounted.rename_prefix("a/", "e/")
    assert mounted.list() == {"c": 2, "d": 2, "e/1": 2}
    assert mounted.list("e/") == {"e/1": 2}
    assert mounted.info().cluster_size == 65536


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_chain_gives_its_result_data_and_trail(make_file, list_sum, placement):
    start = struct.pack("<Q", 100)
    chain = list_sum.chain(
        make_file(LIST), 0, 16, input=start, result=8, data=64, trail=96, placement=placement
    )
    assert numbers(chain.result) == [142]
    assert chain.data == LIST[16:32]
    assert chain.trail == [sode.TrailEntry(0, at, LIST[at : at + 16]) for at in (0, 32, 16)]
    assert chain.stats.hops == 3
    assert chain.stats.device_hops in {"device": [3], "host": [0]}.get(placement, range(4))


def test_a_chain_reads_several_files(connection, make_file):
    read_second = struct.pack("<2Q2I4Q", 0, 0, 1, 1, 2, 3, 0, 0)
    files = [make_file(b"first", "a"), make_file(b"second", "b")]
    program = connection.load((BUILD / "test/client/programs/script.o").read_bytes())
    trail = program.chain(files, 0, 5, input=read_second, trail=48).trail
    assert trail == [sode.TrailEntry(0, 0, b"first"), sode.TrailEntry(1, 2, b"con")]


def test_the_pushdown_switch_and_the_metrics_show():
    with sode.EmbeddedTarget(size=1 << 20, settings={"pushdown": False}) as target:
        connection = target.connect()
        info = connection.info()
        assert info.pushdown_off is True and info.wire_version > 0
        labels = f'target="{target.endpoints[0]}"}}'
        (line,) = re.findall(f"^sode_client_pushdown.*{labels}.*", sode.metrics(), re.M)
        assert line.endswith(" 0")


def test_the_hash_is_the_commands(list_sum):
    printed = run(BUILD / "bin/sode", "verify", "--hash", BUILD / "examples/list_sum.o")
    assert list_sum.hash == printed.split()[0]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_scan_gives_each_chunks_output(make_file, count_byte, placement):
    file = make_file(TEXT)
    scan = count_byte.scan(file, params=b"a", chunk_size=65536, placement=placement)
    assert numbers(scan.output) == counts(TEXT, b"a", 65536)
    assert scan.stats.device_chunks in {"device": [5], "host": [0]}.get(placement, range(6))
    assert numbers(count_byte.scan(file, 7, 999).output) == [TEXT[7:1006].count(b"\n")]


def test_an_optimised_program_gives_the_same(connection, make_file):
    with connection.load(sode.shipped_program("entropy"), scan=True) as program:
        try:
            program.optimise()
        except sode.UnsupportedError as error:
            pytest.skip(f"this build has no optimiser: {error}")
        scan = program.scan(make_file(TEXT), placement="host")
    assert scan.stats.optimised_chunks == 1
    assert list(scan.output.cast("I")) == [TEXT.count(byte) for byte in range(256)]


def test_an_empty_file_has_no_chunks(make_file, count_byte):
    file = make_file()
    assert count_byte.scan(file).output == b""
    assert list(count_byte.stream(file)) == []


def test_a_stream_yields_every_chunk_even_an_empty_one(make_file, expand):
    with expand.stream(make_file(b"\3a\0.\2b"), chunk_size=2, capacity=8) as stream:
        assert list(stream) == [b"aaa", b"", b"bb"]
        assert (stream.stats.chunks, stream.stats.output_len) == (3, 5)
        assert list(stream) == []


def test_a_stream_waits_for_a_slow_reader_who_uses_the_volume(make_file, count_byte):
    copy, file = make_file(name="copy"), make_file(TEXT)
    with count_byte.stream(file, chunk_size=4096, depth=2, timeout_ms=300) as stream:
        copy.write(next(stream))
        time.sleep(0.4)
        assert stream._outputs.qsize() <= 2
        for output in stream:
            copy.write(output, copy.size)
    assert numbers(copy.read()) == counts(TEXT, b"\n", 4096)


def test_a_scan_writes_and_appends(make_file, expand):
    file = make_file(b"......")
    assert expand.scan_write(file, b"\2x\1y", 1).output_len == 3
    assert expand.scan_write(file, b"\4z", append=True).written_at == 6
    assert file.read() == b".xxy..zzzz"


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_pull_returns_its_output(connection, make_file, placement):
    file = make_file(struct.pack("<1000I", *range(1000)))
    with connection.load(sode.shipped_program("pull_filter")) as program:
        pull = program.pull(file, params=struct.pack("<I", 899), placement=placement)
    assert (numbers(pull.output), pull.stats.bytes_read) == ([100], 4000)


def test_threads_share_a_connection_over_tcp(embedded):
    with sode.connect(embedded.tcp) as connection, ThreadPoolExecutor(4) as threads:
        connection.format(force=True)
        program = connection.load(BUILD / "examples/list_sum.o")
        file = connection.mount().open("list", create=True)
        file.write(LIST)

        def add(start):
            return program.chain(file, 0, 16, input=struct.pack("<Q", start), result=8).result

        assert numbers(b"".join(threads.map(add, range(200)))) == list(range(42, 242))


def test_an_ordinary_file_needs_no_target(tmp_path):
    (tmp_path / "text").write_bytes(TEXT)
    with sode.connect_none() as connection:
        with open(tmp_path / "text", "rb") as ordinary:
            file = connection.open_fd(ordinary)
        program = connection.load(BUILD / "examples/count_byte.o", scan=True)
        assert numbers(program.scan(file).output) == [TEXT.count(b"\n")]
        info = file.descriptor_info()
        assert info.guard == "none" and "target" in info.reason


def test_zones_are_appended_to_read_and_reset(start_target):
    config = example_config("zoned")
    params_of(config, "bdev_malloc_create")[0]["num_blocks"] = 64
    params_of(config, "bdev_zone_block_create")[0]["zone_capacity"] = 16
    with sode.connect(start_target(config).vfio) as connection:
        assert connection.zone_count() == 4
        assert [connection.zone_append(1, TEXT[at : at + 4096]) for at in (0, 4096)] == [0, 4096]
        zone = connection.open_zone(1)
        assert zone.read() == TEXT[:8192]
        connection.zone_finish(1)
        assert connection.zone_info(1) == sode.ZoneInfo(1, 65536, 65536, 8192, "full")
        with pytest.raises(sode.NoSpaceError):
            connection.zone_append(1, bytes(4096))
        with pytest.raises(sode.InvalidArgumentError):
            connection.zone_reset(-1)
        connection.zone_reset(1)
        assert zone.size == 0
