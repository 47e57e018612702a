# SPDX-License-Identifier: BSD-3-Clause
"""An operator's say in which programs the target runs."""

import errno
import subprocess

import pytest
from harness import BUILD, RpcError, params_of, ram_config

OTHER = "ab" * 32


def hash_of(program):
    command = [BUILD / "bin/sode", "verify", "--hash", BUILD / f"test/client/programs/{program}.o"]
    return subprocess.check_output(command, text=True).strip()


def allow(target, programs):
    target.call("bdev_sode_set_allowed_programs", name="Sode0", allowed_programs=programs)


def allowed(target):
    calls = target.call("framework_get_config", name="bdev")
    (params,) = params_of({"subsystems": [{"config": calls}]}, "bdev_sode_create")
    return params["allowed_programs"]


def assert_runs_on_the_host_alone(peer, cause):
    error, text = peer.attempt("chain", "device")
    assert error == errno.ENOSYS and cause in text, text
    assert [peer.do("chain", placement) for placement in ("auto", "idle", "host")] == ["0"] * 3


def test_with_programs_off_chains_run_on_the_host(start_target, start_peer, transport):
    target = start_target(ram_config(allowed_programs="none"))
    peer = start_peer().populate(getattr(target, transport))
    assert_runs_on_the_host_alone(peer, "turned programs off")
    assert (target.stats()["cached_programs"], target.stats()["device_hops"]) == (0, 0)


def test_only_a_listed_program_runs(start_target, start_peer):
    target = start_target(ram_config(allowed_programs=[OTHER, hash_of("script")]))
    peer = start_peer().populate(target.tcp)
    assert_runs_on_the_host_alone(peer, f"lacks its hash, {hash_of('walk')}")
    peer.close()
    target.rpc("bdev_sode_set_allowed_programs", "Sode0", OTHER, hash_of("walk"))
    assert start_peer().verify(target.tcp).do("chain", "device") == "6"


def test_a_cached_program_stops_when_it_is_withdrawn(target, start_peer, transport):
    peer = start_peer().populate(getattr(target, transport))
    assert peer.do("chain", "device") == "6"
    allow(target, OTHER)
    assert_runs_on_the_host_alone(peer, "lacks its hash")
    assert (target.stats()["cached_programs"], target.stats()["device_hops"]) == (0, 6)
    allow(target, "all")
    assert peer.do("chain", "device") == "6"


def test_a_list_is_read_as_people_type_it_and_a_bad_one_changes_nothing(target):
    both = ["0" * 64, OTHER]
    assert allowed(target) == "all"
    for typed, saved in [
        ([], "none"),
        ("", "none"),
        (["ALL"], "all"),
        (f" sha256:{OTHER.upper()},\r\n{'0' * 64}\n", both),
        ([OTHER, *both], both),
    ]:
        allow(target, typed)
        assert allowed(target) == saved
    for typed, cause in [
        (None, "must be strings"),
        (False, "must be strings"),
        ([[OTHER]], "must be strings"),
        (OTHER[:16], "not 64 hex digits"),
        ("g" * 64, "not 64 hex digits"),
        (["all", OTHER], "must stand alone"),
        ([OTHER, OTHER[:-1] + "0"], "the same first 16 digits"),
    ]:
        with pytest.raises(RpcError, match=cause):
            allow(target, typed)
        assert allowed(target) == both
