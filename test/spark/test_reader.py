# SPDX-License-Identifier: BSD-3-Clause
"""The reader and its scan program on real targets, with no JVM."""

import bz2
import datetime
import gzip
import lzma
import random
import subprocess
import sys
import zipfile
from decimal import Decimal

import pyarrow as pa
import pytest
import sode
from harness import ROOT, ram_config, without_quarantine
from pyarrow import parquet
from pyspark.sql import datasource as spark
from pyspark.sql import types
from sode.spark import _lines, _params, _reader, _targets, put_table
from store_support import sode as command

from . import support
from .support import DDL, read, rows_of

LITERALS = {
    "i": [0, 7, -1, 24, 100, 2147483647, -2147483648],
    "s": ["", "a", "ab", "b", "MAIL", " a", "é", "本", '"', ",", "over eight bytes"],
    "m": [*map(Decimal, ["0.05", "0.06", "-0.06", "0.00", "1.00", "100.00", "99999.99"])],
    "d": [datetime.date(*d) for d in [(1994, 1, 1), (1994, 6, 1), (1995, 1, 1), (1, 1, 1)]],
    "l": [0, 5, 10**18 - 1, 2**63 - 1, -(2**63)],
    "b": [True, False],
}
ORDERS = [spark.LessThan, spark.LessThanOrEqual, spark.GreaterThan, spark.GreaterThanOrEqual]
MATCHES = [spark.StringStartsWith, spark.StringEndsWith, spark.StringContains]


def random_filter(rng, name):
    kinds = [spark.EqualTo, spark.In, spark.IsNull, *ORDERS, *(MATCHES if name == "s" else [])]
    kind, values = rng.choice(kinds), rng.sample(LITERALS[name], 2)
    arguments = {spark.In: [tuple(values)], spark.IsNull: []}.get(kind, values[:1])
    made = kind((name,), *arguments)
    return spark.Not(made) if rng.random() < 0.25 else made


@pytest.fixture
def scanned(monkeypatch):
    """The statistics of each scan."""
    stats, scan = [], sode.Program.scan

    def recording(*args, **kwargs):
        result = scan(*args, **kwargs)
        stats.append(result.stats)
        return result

    monkeypatch.setattr(sode.Program, "scan", recording)
    return stats


@pytest.mark.parametrize("sep", [",", "\t"])
def test_the_program_keeps_every_row_that_passes(store, monkeypatch, effort, sep):
    """Without pushdown Arrow alone judges, and test_csv.py holds that to Spark."""
    rng, found = random.Random(support.SEED), 0
    parts = [support.table(300, untidy, sep, ends=["\n", "\r\n", "\r"]) for untidy in (0.02, 0.5)]
    parts += [support.table(300, 0, sep), b"1,2,caf\xe9\xff,3\n".replace(b",", sep.encode())]
    options = store(b"\n".join(parts * 2))[1] | {"sep": sep}
    for _ in range(effort(40, 1500)):
        monkeypatch.setattr(_reader, "CHUNK", rng.choice([997, 8192, 8200, 20000, 1 << 20]))
        names = rng.sample(list(LITERALS), rng.randint(1, 3))
        filters = [random_filter(rng, rng.choice(names)) for _ in range(rng.randint(0, 3))]
        chosen = options | {"schema": DDL, "columns": ",".join(names)}
        right = rows_of(read(chosen | {"pushdown": "false"}, filters))
        placed = chosen | {"placement": rng.choice(["device", "host"])}
        assert rows_of(read(placed, filters)) == right, filters
        found += bool(right)
    assert found > 20


@pytest.mark.parametrize(
    "pushed",
    [
        spark.EqualTo(("i",), 7),
        spark.LessThan(("m",), Decimal("0.05")),
        spark.GreaterThan(("d",), datetime.date(1995, 1, 1)),
        spark.In(("s",), ("MAIL", "'); DROP TABLE t; --")),
        spark.StringEndsWith(("s",), "REG"),
        spark.Not(spark.GreaterThanOrEqual(("s",), "B")),
    ],
    ids=repr,
)
def test_little_but_the_answer_leaves_the_target(store, scanned, pushed):
    text = support.table(2000, 0, sep="|")
    (name,) = getattr(pushed, "child", pushed).attribute
    options = store(text)[1] | {"sep": "|", "schema": DDL, "columns": name, "placement": "device"}
    assert 100 < len(read(options, [pushed])) < 400
    assert sum(stats.output_len for stats in scanned) < len(text) / 15
    assert all(stats.device_chunks == stats.chunks for stats in scanned)


def test_without_pushdown_nothing_is_scanned(store, scanned):
    options = store(b"1\n2\n3\n")[1] | {"pushdown": "false"}
    assert read(options, [spark.GreaterThan(("id",), 1)])["id"].to_pylist() == [2, 3]
    assert not scanned


def test_a_target_whose_pushdown_is_off_is_still_read(start_target, scanned, tmp_path):
    target = start_target(ram_config(mib=8, pushdown=False))
    command(target, "format", "--cluster-size", "65536")
    (tmp_path / "t").write_text("1\n2\n3\n")
    put_table(tmp_path / "t", "t", [target.tcp])
    rows = read({"path": "t", "targets": target.tcp}, [spark.GreaterThan(("id",), 1)])
    assert rows["id"].to_pylist() == [2, 3]
    assert [stats.device_chunks for stats in scanned] == [0]


def test_filters_past_the_programs_limits_still_hold(store):
    long = "y" * (_params.LONGEST_LITERAL + 1)
    _, options = store("".join(f"{n},{n},{long[: 250 + n % 9]}\n" for n in range(999)).encode())
    filters = [spark.Not(spark.EqualTo(("i",), n)) for n in range(2 * _params.MOST_TESTS)]
    filters += [spark.In(("id",), tuple(range(500))), spark.EqualTo(("s",), long)]
    assert read(options, filters)["id"].to_pylist() == [n for n in range(16, 500) if n % 9 >= 7]


def test_more_runs_of_columns_than_the_program_takes(store):
    width = 4 * _params.MOST_RUNS
    schema = types.StructType([types.StructField(f"c{n}", types.LongType()) for n in range(width)])
    _, options = store(f"{','.join(map(str, range(width)))}\n".encode() * 8)
    options["schema"] = ",".join(f"{name} BIGINT" for name in schema.names)
    options["columns"] = ",".join(schema.names[1::3])
    assert rows_of(read(options, (), schema)) == [repr(tuple(range(1, width, 3)))] * 8


def test_what_cannot_be_judged_exactly_stays_with_spark():
    filters = [
        spark.GreaterThan(("f",), 1.0),
        spark.EqualNullSafe(("i",), 1),
        spark.In(("i",), (1, None)),
        spark.EqualTo(("t",), 128),
        spark.EqualTo(("m",), Decimal("0.001")),
        spark.EqualTo(("s", "inner"), "a"),
    ]
    assert support.reader({"path": "t", "local": "true"}, filters)[1] == filters


@pytest.mark.parametrize("pushdown", ["true", "false"])
def test_each_row_is_in_one_partition_wherever_they_are_cut(store, pushdown):
    _, options = store(b"\nid\r\n1\r\n22\n\n333\r4444\r\n\r\n5\n66", header=True)
    for size in (1, 2, 3, 7):
        cut = options | {"partitionBytes": str(size), "pushdown": pushdown}
        assert read(cut)["id"].to_pylist() == [1, 22, 333, 4444, 5, 66]


def test_no_row_is_taken_for_a_header(store):
    _, options = store(b"id\n1\n2\n3\n4\n", header=False)
    with pytest.raises(ValueError, match=r"with 'id' and .* with '2': .*put_table\(header=True"):
        read(options | {"header": "true"})


def test_partitions_alternate_between_the_targets(store, pair):
    made, _ = support.reader(store(b"123456789\n" * 60)[1] | {"partitionBytes": "100"})
    assert [p.shard.target for p in made.partitions()] == [t.tcp for t in pair] * 3


@pytest.mark.parametrize("text", [b"", b"\n \r\n", b"id"])
def test_a_table_may_have_no_rows(store, text):
    assert len(read(store(text, header=True)[1])) == 0


def test_an_ordinary_file_needs_no_target(tmp_path):
    (tmp_path / "t").write_bytes(b"1,2\n3,4\n")
    options = {"path": str(tmp_path / "t"), "local": "true"}
    assert read(options, [spark.EqualTo(("i",), 4)])["id"].to_pylist() == [3]


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.csv", "1\n")


SAVERS = {
    "UTF-16": lambda path: path.write_text("1\n", "utf-16"),
    "gzip": lambda path: path.write_bytes(gzip.compress(b"1\n")),
    "bzip2": lambda path: path.write_bytes(bz2.compress(b"1\n")),
    "xz": lambda path: path.write_bytes(lzma.compress(b"1\n")),
    "ZIP": zipped,
    "Parquet": lambda path: parquet.write_table(pa.table({"id": [1]}), path),
}


@pytest.mark.parametrize("kind", SAVERS)
def test_a_file_that_is_not_utf8_text_is_refused(tmp_path, kind):
    SAVERS[kind](tmp_path / "t")
    with pytest.raises(sode.InvalidArgumentError, match=f"/t: the table is .*{kind}.*: convert it"):
        read({"path": str(tmp_path / "t"), "local": "true"})


def test_a_row_that_is_too_long_is_refused(store, monkeypatch):
    monkeypatch.setattr(_lines, "LONGEST_ROW", 1 << 20)
    monkeypatch.setattr(_lines, "BATCH", 1 << 20)
    with pytest.raises(sode.LimitError, match=r"csv on tcp://.*: a row .* is over 1 MiB"):
        read(store(b"x" * (5 << 20))[1] | {"pushdown": "false"})


def test_a_table_that_changes_after_planning_is_refused(store, pair):
    path, options = store(b"1\n2\n")
    made, _ = support.reader(options)
    partitions = made.partitions()
    path.write_bytes(b"11\n22\n")
    put_table(path, path.name, [target.tcp for target in pair])
    with pytest.raises(RuntimeError, match="has changed from 2 to 3 bytes"):
        list(made.read(partitions[0]))
    assert read(options)["id"].to_pylist() == [11, 22]


def test_a_table_that_does_not_fit_leaves_the_old_one(pair, start_target, tmp_path):
    small, path = start_target(ram_config(mib=8)), tmp_path / "t"
    command(small, "format", "--cluster-size", "65536")
    addresses = [pair[0].tcp, small.tcp]
    path.write_bytes(b"1\n2\n")
    put_table(path, "kept", addresses)
    path.write_bytes(b"3\n" * (8 << 20))
    with pytest.raises(sode.NoSpaceError):
        put_table(path, "kept", addresses)
    assert read({"path": "kept", "targets": ",".join(addresses)})["id"].to_pylist() == [1, 2]
    assert "partial" not in command(pair[0], "ls") + command(small, "ls")


def test_a_worker_reads_more_targets_than_it_stays_connected_to(start_target, pair, tmp_path):
    others = [start_target(ram_config(mib=8)) for _ in range(_targets.MOST_LINKS - 1)]
    for target in others:
        command(target, "format", "--cluster-size", "65536")
    addresses = [target.tcp for target in [*pair, *others]]
    (tmp_path / "t").write_text("".join(f"{n}\n" for n in range(100)))
    put_table(tmp_path / "t", "wide", addresses)
    assert read({"path": "wide", "targets": ",".join(addresses)})["id"].to_pylist() == [*range(100)]
    assert len(_targets._links) == _targets.MOST_LINKS


PEAKS = """
import sys
from spark import support
for path in sys.argv[3:]:
    made, _ = support.reader({"path": path, "targets": sys.argv[1], "pushdown": sys.argv[2]})
    rows = sum(len(batch) for partition in made.partitions() for batch in made.read(partition))
    print(rows, open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def test_memory_follows_the_batches_and_not_the_table(volume, tmp_path):
    mib = {"small": 48, "large": 160}
    for name, size in mib.items():
        (tmp_path / "t").write_bytes((b"1,2," + b"x" * 1019 + b"\n") * (size << 10))
        put_table(tmp_path / "t", name, [volume.tcp])
    (tmp_path / "t").unlink()
    for pushdown in ("true", "false"):
        child = [sys.executable, "-c", PEAKS, volume.tcp, pushdown, *mib]
        output = subprocess.check_output(child, cwd=ROOT / "test", env=without_quarantine())
        small_rows, small_kib, large_rows, large_kib = map(int, output.split())
        assert [small_rows >> 10, large_rows >> 10] == [*mib.values()]
        assert large_kib - small_kib < 40 << 10
