# SPDX-License-Identifier: BSD-3-Clause
"""Runs each libFuzzer program of test/fuzz, from seeds that the build or a real store makes."""

import itertools
import os
import re
import shutil
import struct
import subprocess

import pytest
from harness import BUILD

pytestmark = pytest.mark.own_proofs

MILLION = 1_000_000
# For each target, its short round's inputs and the longest input.
TARGETS = {
    "object": (10_000, 16384),
    "rewriter": (1_000, 400),
    "printf": (5_000, 256),
    "request": (10_000, 4096),
    "reply": (10_000, 2048),
    "volume": (1_000, 64),
    "kv": (5_000, 8192),
    "page": (5_000, 1024),
    "rocksdb": (5_000, 4096),
    "wiredtiger": (5_000, 16384),
}
PROVER_SECONDS = 20 * 60
# Seconds, after which a round that has not run its inputs fails.
TIME_LIMIT = 30 * 60


def seed_objects(corpus):
    for name in ("xrp", "faulty", "samples_plain"):
        shutil.copy(BUILD / "test/unit/program" / f"{name}.o", corpus)
    for name in ("bpf/kv_get.o", "test/client/programs/chatty.o"):
        shutil.copy(BUILD / name, corpus)


def seed_wiredtiger(corpus):
    """One seed for each internal page of a tree whose pages are a block each."""
    home = corpus.parent
    config = "key_format=S,value_format=S,allocation_size=512,"
    config += "internal_page_max=512,leaf_page_max=512"
    rows = [text for i in range(100, 220) for text in (f"key{i}", "v" * 9)]
    for args in (["create", "-c", config, "file:t"], ["write", "file:t", *rows]):
        subprocess.run(["wt", "-h", home, *args], check=True)
    tree = (home / "t").read_bytes()
    internal = [at for at in range(512, len(tree), 512) if tree[at + 24] == 6]
    assert internal
    for at in internal:
        query = struct.pack("5B11s", at // 512, 0, 2, 0x1F, 6, b"key170")
        (corpus / str(at)).write_bytes(query + tree)


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def rocksdb_table(length, partitioned):
    """The least of a table, whose index gives its data block this length."""
    table = bytearray()

    def add_block(key, value):
        block = varints(0, len(key), len(value)) + key + value + struct.pack("<II", 0, 1)
        handle = varints(len(table), len(block))
        table.extend(block + bytes(5))
        return handle

    index = add_block(b"z" + bytes(8), varints(0, length))
    if partitioned:
        index = add_block(b"z" + bytes(8), index)
    kind = struct.pack("<I", 2 * partitioned)
    meta = add_block(
        b"rocksdb.properties", add_block(b"rocksdb.block.based.table.index.type", kind)
    )
    return table + struct.pack("<B40sIQ", 1, meta + index, 5, 0x88E241B785F4CFF7)


def seed_rocksdb(corpus):
    """Lengths that would wrap to 0 with the trailer. The target makes ordinary tables itself."""
    for bits, partitioned in itertools.product((32, 64), (False, True)):
        table = rocksdb_table(2**bits - 5, partitioned)
        (corpus / f"{bits}-{partitioned}").write_bytes(struct.pack("B15s", 1, b"k") + table)


SEEDERS = {"object": seed_objects, "rocksdb": seed_rocksdb, "wiredtiger": seed_wiredtiger}


def fuzz(name, directory, seed, *flags):
    """Returns how many inputs ran, and how many of them the parser accepted."""
    corpus = directory / "corpus"
    corpus.mkdir()
    if name in SEEDERS:
        SEEDERS[name](corpus)
    options = "quarantine_size_mb=16:malloc_context_size=2"
    if symbolizer := shutil.which("addr2line"):
        options += f":allow_addr2line=1:external_symbolizer_path={symbolizer}"
    done = subprocess.run(
        [BUILD / "test/fuzz" / f"{name}_fuzz", f"-seed={seed}", *flags, corpus]
        + ["-timeout=60", "-print_final_stats=1", "-print_funcs=0", "-reload=0"],
        cwd=directory,
        env={**os.environ, "SODE_FUZZ_SEEDS": str(corpus), "ASAN_OPTIONS": options},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    report = re.sub(r"(?m)^#\d+\t.*\n", "", done.stderr)
    assert done.returncode == 0, f"the input is in {directory}:\n{report}"
    stats = dict(re.findall(r"stat::(\w+): +(\d+)", report))
    return int(stats["number_of_executed_units"]), int(stats["accepted"])


def count(tally, name, inputs, accepted):
    tally(f"fuzzed inputs: {name}", inputs)
    tally(f"fuzzed inputs: {name}, accepted", accepted)
    # Otherwise the seeds no longer get past the parser's first checks.
    assert accepted > inputs // 200


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_survives(name, tmp_path, effort, seed, tally):
    short, longest = TARGETS[name]
    wanted = effort(short, MILLION)
    flags = f"-runs={wanted}", f"-max_len={longest}", f"-max_total_time={TIME_LIMIT}"
    inputs, accepted = fuzz(name, tmp_path, seed, *flags)
    count(tally, name, inputs, accepted)
    assert inputs >= wanted


def test_the_prover_accepts_the_rewriter_and_nothing_unconfined(tmp_path, effort, seed, tally):
    bound = effort("-runs=100", f"-max_total_time={PROVER_SECONDS}")
    count(tally, "prover", *fuzz("prover", tmp_path, seed, bound, "-max_len=400"))
