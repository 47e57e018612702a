# SPDX-License-Identifier: BSD-3-Clause
"""Device profiles, from a config and through rpc.py."""

import errno
import json

import pytest
from harness import ROOT, RpcError, params_of, ram_config, wait_until
from peer import ENDLESS

SMALL = {"processors": {"count": 2, "slowdown": 1.25}, "link": {"latency_ns": 7}}
GLACIAL = {"processors": {"count": 1}, "media": {"units": 1, "read": {"chunk_ns": 100_000_000}}}


def running_profile(target):
    return params_of(target.rpc("save_config"), "bdev_sode_create")[0].get("profile")


def holds(whole, part):
    if not isinstance(part, dict):
        return whole == part
    return all(holds(whole[key], value) for key, value in part.items())


def test_each_shipped_profile_runs_and_is_saved(target, start_peer):
    peer = start_peer().populate(target.vfio)
    paths = sorted((ROOT / "profiles").glob("*.json"))
    assert len(paths) >= 3
    for path in paths:
        before = target.stats()["emulated_ns"]
        target.rpc("bdev_sode_set_profile", "Sode0", path)
        peer.do("load", 50)
        assert target.stats()["emulated_ns"] > before
        assert holds(running_profile(target), json.loads(path.read_text()))
    target.rpc("bdev_sode_set_profile", "Sode0")
    assert running_profile(target) is None
    assert not target.stats()["emulated"]


def test_a_bad_profile_is_refused_by_key_and_the_running_one_stays(start_target):
    target = start_target(ram_config(profile=SMALL))
    for change, cause in [
        ({"medai": {}}, "unknown key 'medai'"),
        ({"media": {"read": {"delay_us": 3}}}, "unknown key 'media.read.delay_us'"),
        ({"media": {"write": {"chunk_ns": -1}}}, "media.write.chunk_ns is -1"),
        ({"media": {"units": 0}}, "media.units is 0"),
        ({"media": []}, "media must be an object"),
        ({"link": {"latency_ns": "5"}}, "link.latency_ns must be a whole number"),
        ({"link": {"latency_ns": 0.5}}, "link.latency_ns is 0.5"),
        ({"link": {"latency_ns": 1e30}}, "link.latency_ns is 1e"),
        ({"processors": {"count": 0}}, "processors.count is 0"),
        ({"processors": {}}, "processors.count is missing"),
        ({"processors": {"count": 1, "slowdown": 0}}, "processors.slowdown is 0"),
    ]:
        with pytest.raises(RpcError, match=cause):
            target.call("bdev_sode_set_profile", name="Sode0", profile=SMALL | change)
    assert holds(running_profile(target), SMALL)


def test_rpc_py_takes_a_file_as_an_editor_saves_it(target, tmp_path):
    path = tmp_path / "profile.json"
    path.write_text(json.dumps(SMALL, indent=2), encoding="utf-8-sig", newline="\r\n")
    target.rpc("bdev_sode_set_profile", "Sode0", path)
    for text, cause in [("{", "line 1"), ('{"link": {}, "link": {}}', "link is given twice")]:
        path.write_text(text)
        with pytest.raises(RpcError, match=cause):
            target.rpc("bdev_sode_set_profile", "Sode0", path)
    assert holds(running_profile(target), SMALL)


def test_deleting_the_bdev_ends_the_chains_that_it_holds(target, transport, start_peer):
    peer = start_peer().populate(getattr(target, transport))
    target.call("bdev_sode_set_profile", name="Sode0", profile=GLACIAL)
    peer.send("load", ENDLESS)
    target.rpc("bdev_sode_delete", "Sode0")
    error, text = peer.answer()
    assert error != 0
    assert "deadline" not in text


def test_stopping_the_target_does_not_wait_for_the_model(target, transport, start_peer):
    peer = start_peer()
    peer.do("patience", 0)
    peer.populate(getattr(target, transport))
    target.call("bdev_sode_set_profile", name="Sode0", profile=GLACIAL)
    chains = target.stats()["chains"]
    peer.send("load", ENDLESS)
    wait_until(lambda: target.stats()["chains"] > chains, "chains to be held")
    assert target.stop() == 0, target.log()
    assert peer.answer()[0] in (errno.ENOTCONN, errno.ENODEV)
