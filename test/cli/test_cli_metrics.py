# SPDX-License-Identifier: BSD-3-Clause
"""Both sides' metrics, as Prometheus's own parser reads them."""

import http.client
import os
import re
import signal

import pytest
from harness import file_config, ram_config, wait_until
from prometheus_client.parser import text_string_to_metric_families

ODD_NAME = 'a "b"\\n\né} 1'
HOPS = 6


class Page:
    def __init__(self, text):
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]
        series = [(sample.name, *sample.labels.items()) for sample in self.samples]
        assert len(set(series)) == len(series)
        assert len({family.name for family in self.families}) == len(self.families)
        assert all(family.type != "unknown" and family.documentation for family in self.families)

    def values(self, name, **labels):
        named = (sample for sample in self.samples if sample.name == f"sode_{name}")
        return [sample.value for sample in named if labels.items() <= sample.labels.items()]

    def assert_histogram(self, name, count, **labels):
        buckets = self.values(f"{name}_bucket", **labels)
        assert buckets == sorted(buckets) and buckets[-1] == count
        assert self.values(f"{name}_count", **labels) == [count]
        assert 1e-6 < self.values(f"{name}_sum", **labels)[0] / count < 10


def run_chains(peer):
    for placement in ("device", "device", "host"):
        peer.do("chain", placement)


def test_the_target_counts_both_sides_work_and_keeps_names_as_text(sode, target, start_peer):
    target.call("bdev_malloc_create", name="Ram", num_blocks=2048, block_size=512)
    target.call("bdev_sode_create", name=ODD_NAME, base_bdev_name="Ram", pushdown=False)
    peer = start_peer().populate(target.vfio)
    run_chains(peer)
    peer.close()

    page = Page(sode.ok("metrics", target.socket))
    assert page.values("target_up") == [1]
    assert page.values("target_pushdown", bdev="Sode0") == [1]
    assert page.values("target_pushdown", bdev=ODD_NAME) == [0]
    for kind, labels in ("target", {}), ("target_program", {"program": "walk.o:walk"}):
        labels["bdev"] = "Sode0"
        assert page.values(f"{kind}_chains_total", **labels) == [2]
        assert page.values(f"{kind}_device_hops_total", **labels) == [2 * HOPS]
        assert page.values(f"{kind}_host_hops_total", **labels) == [HOPS]
        assert page.values(f"{kind}_read_bytes_total", **labels) == [target.stats()["bytes_read"]]
        page.assert_histogram(f"{kind}_latency_seconds", 3, **labels)
    # A figure that the RPC lacked would have no sample.
    assert [family.name for family in page.families if not family.samples] == []


def fetch(port, path="/metrics", method="GET"):
    link = http.client.HTTPConnection("127.0.0.1", port)
    link.request(method, path)
    with link.getresponse() as reply:
        result = reply.status, reply.getheader("Content-Type"), reply.read().decode()
    link.close()
    return result


def test_the_server_outlasts_its_target_and_ends_on_a_signal(sode, make_target):
    target = make_target(ram_config())
    assert "cannot reach a target's RPC socket" in sode.fails("metrics", target.socket)
    with sode.spawn("metrics", target.socket, "--listen", 0) as server:
        try:
            said = re.search(r"http://127\.0\.0\.1:(\d+)/metrics", server.stderr.readline())
            port = int(said[1])
            assert [s.value for s in Page(fetch(port)[2]).samples] == [0]
            target.start()
            status, kind, text = fetch(port, "/metrics?from=test")
            assert (status, kind) == (200, "text/plain; version=0.0.4; charset=utf-8")
            assert Page(text).values("target_chains_total", bdev="Sode0") == [0]
            assert (fetch(port, "/")[0], fetch(port, method="POST")[0]) == (404, 501)
            taken = sode.fails("metrics", target.socket, "--listen", f"127.0.0.1:{port}")
            assert "Address already in use" in taken
        finally:
            server.terminate()
        assert server.wait() == -signal.SIGTERM


def test_a_client_keeps_a_file_while_it_runs(start_target, start_peer, tmp_path):
    target = start_target(file_config(tmp_path / "image"))
    directory = tmp_path / "metrics"
    directory.mkdir()
    killed, other = directory / "sode-7-0123abcd.prom", directory / "sode-backup.prom"
    for path in killed, other:
        path.touch()
        os.utime(path, (0, 0))
    peer = start_peer(env=os.environ | {"SODE_METRICS_DIR": str(directory)})
    peer.populate(f"{target.tcp}?hostnqn=nqn.2016-06.io.spdk:host")
    (own,) = set(directory.glob("*.prom")) - {other}

    target.stop()
    target.start()
    run_chains(peer)
    wait_until(lambda: Page(own.read_text()).values("client_chains_total") == [3], "the figures")
    page = Page(own.read_text())
    for name, value in {"connected": 1, "pushdown": 1, "reconnects_total": 1}.items():
        assert page.values(f"client_{name}", target=target.tcp) == [value]
    assert page.values("client_wire_version") == [target.stats()["wire_version"]]
    assert page.values("client_device_hops_total", program="walk.o:walk") == [2 * HOPS]
    assert page.values("client_host_hops_total") == [HOPS]
    page.assert_histogram("client_latency_seconds", 3)
    peer.close()
    assert list(directory.iterdir()) == [other]


@pytest.mark.parametrize("name", ["absent", "file"])
def test_a_bad_directory_is_named(sode, name):
    sode.provide("file", b"")
    env = os.environ | {"SODE_METRICS_DIR": name}
    status, _, err = sode.run("ls", "--target", sode.tmp / "endpoint", env=env)
    assert status != 0 and f"cannot write to {name}, which SODE_METRICS_DIR names" in err
