# SPDX-License-Identifier: BSD-3-Clause
"""sode_bench run and sim. Times are asserted only where they are simulated, from stated costs."""

import json
import os
import struct
import subprocess

import pytest
from harness import BUILD, ROOT
from scheduling import needs_two_cpus
from test_bench import bench

LIST_SUM = BUILD / "examples/list_sum.o"
NODES = 6
WAYS = ["plain", "auto", "device", "host", "idle"]
COSTS = {"round_trip_ns": 2000.0, "host_task_ns": 1000, "reactor_task_ns": 1000}


@pytest.fixture
def files(tmp_path):
    """Writes a list of NODES nodes, each in a chunk of its own, and returns a writer of others."""

    def write(name, content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    nodes = [struct.pack("<QQ", (i + 1) % NODES * 4096, i) for i in range(NODES)]
    write.list = write("list", bytes(4080).join(nodes))
    write.operands = lambda text: [LIST_SUM, write.list, write("requests", text)]
    return write


def extension(source, directory):
    """Builds it, and returns the option that loads it."""
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include"]
    subprocess.run(["cc", *flags, ROOT / source, "-o", directory / "extension.so"], check=True)
    return f"--extension={directory}/extension.so"


@pytest.fixture(scope="module")
def alternate(tmp_path_factory):
    return extension("test/bench/alternate_policy.c", tmp_path_factory.mktemp("policy"))


def report_of(*args, **run_args):
    result = bench(*args, "--quick", "--json", **run_args)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def results(report):
    rows = report["tables"]["placements"]["rows"]
    return {row["placement"]: row["result"] for row in rows}


def refusal(*args, status=1, **run_args):
    result = bench(*args, **run_args)
    assert (result.returncode, result.stdout) == (status, "")
    return result.stderr


@pytest.fixture
def simulate(files):
    def run(*args, requests="length=16 result=8", costs=COSTS, **parts):
        profile = {
            "media": {"read": {"delay_ns": 3000}},
            "processors": {"count": 4, "slowdown": 2},
        }
        options = ["--profile", files("profile", json.dumps(profile | parts))]
        options += ["--costs", files("costs", json.dumps(costs))]
        return results(report_of("sim", *files.operands(requests), *options, *args))

    return run


def near(value, tolerance=0.01):
    return pytest.approx(value, rel=tolerance)


@needs_two_cpus
class TestSimulator:
    def test_a_lone_chain_takes_the_sum_of_its_parts(self, simulate):
        ways = simulate("--clients", "1", link={"latency_ns": 500})
        assert list(ways) == WAYS
        assert ways["plain"]["mean_us"] == ways["host"]["mean_us"] == near(NODES * (3 + 1 + 3))
        for placement in "device", "idle", "auto":
            assert ways[placement]["mean_us"] == near(NODES * (3 + 2) + 3)
            assert ways[placement]["commands"] == 1

    def test_each_resource_saturates_at_its_capacity(self, simulate):
        ways = simulate("--clients", "256", processors={"count": 4, "slowdown": 3})
        capacity = 4e3 / 3 / NODES
        assert ways["device"]["thousands_per_second"] == near(capacity)
        assert ways["host"]["thousands_per_second"] == near(12e3 / NODES, 0.03)
        assert ways["auto"]["thousands_per_second"] > ways["host"]["thousands_per_second"]
        assert 0 < ways["idle"]["device_hops_percent"] < 50

    def test_the_media_limits_every_placement(self, simulate):
        ways = simulate("--clients", "64", media={"units": 1, "read": {"chunk_ns": 5000}})
        assert [way["thousands_per_second"] for way in ways.values()] == [
            near(200 / NODES, 0.03)
        ] * 5

    def test_auto_leaves_a_slow_device(self, simulate):
        ways = simulate("--clients", "1", processors={"count": 4, "slowdown": 20})
        assert ways["auto"]["device_hops_percent"] <= 1
        assert ways["idle"]["device_hops_percent"] == 100

    def test_an_open_loop_queues_as_theory_says(self, simulate):
        """At half load, an M/D/1 queue waits for half a service time."""
        service_us = NODES * (3 + 2) + 2
        ways = simulate("--clients", "1", "--rate", str(500_000 // service_us))
        assert ways["device"]["mean_us"] == near(1.5 * service_us, 0.05)

    @pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
    def test_a_sequel_is_timed_with_its_request(self, simulate, newline):
        requests = newline.join(["default length=16", "7", "then offset=0x4000"])
        ways = simulate("--clients", "1", requests=requests)
        assert ways["host"]["mean_us"] == near((NODES + 2) * (3 + 1 + 2))

    def test_jobs_run_at_once_on_the_device_and_in_turn_on_the_host(self, simulate):
        costs = COSTS | {"host_task_ns": 50_000, "reactor_task_ns": 50_000}
        ways = simulate("--clients", "1", requests="length=16 jobs=4", costs=costs)
        assert ways["host"]["mean_us"] == near(NODES * (3 + 50 + 2))
        assert ways["device"]["mean_us"] < 0.8 * NODES * 2 * 50

    def test_an_extensions_policy_places_the_hops(self, simulate, alternate):
        ways = simulate("--clients", "12", "--placement", "alternate", alternate)
        assert list(ways) == ["plain", "alternate"]
        assert ways["alternate"]["device_hops_percent"] == 50

    def test_measured_costs_come_with_the_error_and_can_be_stated(self, files):
        report = report_of("sim", "--transport", "tcp", "--clients", "12", "--placement", "idle")
        checks = report["tables"]["check"]["rows"]
        assert report["tables"]["placements"]["source"] == "simulated"
        assert {row["clients"] for row in checks} == {1, 8, 64}
        for row in checks:
            ratio = row["simulated"]["median_us"] / row["real"]["median_us"]
            assert 1 + row["latency_error"] == pytest.approx(ratio, rel=0.01, abs=0.001)
            assert row["real"]["answers_checked"] > 0
        worst = max(abs(row["latency_error"]) for row in checks)
        assert report["summary"]["sim_latency_error_worst"] == worst

        costs = report["tables"]["costs"]["rows"][0]["costs"]
        stated = report_of("sim", "--costs", files("costs", json.dumps(costs)), "--clients", "1")
        assert stated["tables"]["costs"]["rows"] == [{"case": "stated", "costs": costs}]


@needs_two_cpus
class TestRun:
    def test_every_way_gives_checked_answers(self, files, alternate):
        requests = "\ufeff# sums\r\ndefault length=16 result=8\r\n5\r\nthen offset=8192 jobs=2\r\n"
        report = report_of("run", *files.operands(requests), "--clients", "4", alternate)
        ways = results(report)
        assert report["tables"]["placements"]["source"] == "measured"
        assert list(ways) == [*WAYS, "alternate"]
        assert ways["plain"]["commands"] == ways["host"]["commands"] == NODES + 4
        assert ways["alternate"]["device_hops_percent"] == 50
        checked = [way["answers_checked"] for way in ways.values()]
        assert min(checked) > 0 and report["summary"]["answers_checked"] == sum(checked)

    def test_a_program_may_call_an_extensions_helper(self, files, tmp_path):
        operands = [BUILD / "examples/checksum.o", files.list, files("requests", "u64=9000")]
        assert "helper" in refusal("run", *operands)
        helper = extension("examples/crc32_helper.c", tmp_path)
        ways = results(report_of("run", *operands, "--clients", "1", helper))
        assert min(way["answers_checked"] for way in ways.values()) > 0
        assert ways["device"]["device_hops_percent"] == 100
        assert "missing.so" in refusal("run", "--extension", tmp_path / "missing.so")

    def test_an_open_loop_counts_queueing_and_shows_lag(self, files):
        """One client needs 6 ms a request, so most of 2,000 a second wait in the queue."""
        profile = {"media": {"read": {"delay_ns": 1_000_000}}, "processors": {"count": 1}}
        options = ["--profile", files("profile", json.dumps(profile)), "--placement", "device"]
        options += ["--clients", "1", "--rate", "2000", "--transport", "tcp"]
        report = report_of("run", *files.operands("length=16"), *options)
        assert report["tables"]["placements"]["source"] == "emulated"
        for way in results(report).values():
            assert way["median_us"] > 3 * NODES * 1000
            assert 0 <= way["lag_percent"] <= report["summary"]["worst_lag_percent"]

    def test_an_answer_unlike_the_reference_fails_the_run(self, files, alternate):
        env = os.environ | {"SPOIL": str(files.list)}
        message = refusal("run", *files.operands("\nlength=16"), "--quick", alternate, env=env)
        assert "requests:2: the answer with 'plain' differs from the reference run's" in message


@needs_two_cpus
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# none", "has no requests"),
        ("then 1", "requests:1: 'then' needs a request before it"),
        ("1\r\n\x1b[2Jsize=%n", "requests:2: unknown key '?[2Jsize'"),
        ("u8=256", "u8 must be a whole number from 0 to 255, not '256'"),
        ("hex=abc", "hex must be pairs of hex digits"),
        ("text=" + "x" * 65537, "the input may be 65536 bytes at most"),
        ("1\n".encode("utf-16"), "must be text in UTF-8"),
        ("length=16\noffset=99999", "requests:2: "),
    ],
    ids=range(8),
)
def test_bad_requests_are_refused_with_their_line(files, text, cause):
    assert cause in refusal("run", *files.operands(text))


@needs_two_cpus
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"round_trip": 1}', "unknown key 'round_trip'"),
        ('{"round_trip_ns": 9, "hop_ns": -1}', "hop_ns must be a whole number"),
        ('{"round_trip_ns": 9, "host_command_ns": 10}', "cannot be less than their sum"),
        ('{"round_trip_ns": 9.5}', "not '9.5'"),
        ("{}", "round_trip_ns is missing"),
        ('{\n"hop_ns" 1}', "costs:2: not valid JSON"),
    ],
)
def test_bad_costs_are_refused_with_their_key(files, text, cause):
    assert cause in refusal("sim", "--costs", files("costs", text))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["run", "a.o"], "takes PROG.o, FILE and REQUESTS"),
        (["run", "--hosts", "2"], "run does not take --hosts"),
        (["run", "--clients", "1,65"], "64 clients at most"),
        (["sim", "--clients", "257"], "from 1 to 256, not '257'"),
        (["sim", "--placement", "auto,best"], "unknown placement 'best'"),
    ],
)
def test_wrong_usage_exits_with_2(args, cause):
    assert cause in refusal(*args, status=2)
