# SPDX-License-Identifier: BSD-3-Clause
"""Host lists, DH-HMAC-CHAP and TLS, through libsode and what is built on it."""

import errno
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from door_support import HOST, address, make_keys, secret_of, secure_config
from harness import (
    BUILD,
    NQN,
    PATIENCE,
    calls_of,
    file_config,
    free_port,
    hosting,
    params_of,
    wait_until,
)
from stalls import stopped
from store_support import run

LISTED, ONE_WAY, STRANGER = (f"nqn.2016-06.io.spdk:{n}" for n in ("listed", "one-way", "stranger"))
SHARED_PEER = BUILD / "test/client/peer_shared"


class Door:
    """The example, and on it a second listener with no TLS and two hosts with fewer keys."""

    def __init__(self, make_target, directory):
        self.keys, self.wrong = make_keys(directory / "keys"), make_keys(directory / "wrong")
        self.target = make_target(secure_config(directory / "keys"))
        self.port = free_port()
        self.plain = f"tcp://127.0.0.1:{self.port}"
        self.secure = address(self.target.tcp, hostnqn=HOST, **self.keys)

    def open(self):
        self.target.start()
        plain = {"trtype": "TCP", "traddr": "127.0.0.1", "trsvcid": str(self.port)}
        self.target.call("nvmf_subsystem_add_listener", nqn=NQN, listen_address=plain)
        self.target.call("nvmf_subsystem_add_host", nqn=NQN, host=LISTED)
        self.target.call("nvmf_subsystem_add_host", nqn=NQN, host=ONE_WAY, dhchap_key="host")
        self.sode("format", "--cluster-size", "65536")

    def sode(self, *args):
        return run(BUILD / "bin/sode", "--target", self.secure, *args)

    def knock(self, listener, host, keys):
        """`keys` has a letter for each key: r for the right one, w for a wrong one, - for none."""
        files = {
            name: {"r": self.keys, "w": self.wrong}.get(letter, {}).get(name)
            for name, letter in zip(self.keys, keys, strict=True)
        }
        return address(self.target.tcp if listener == "tls" else self.plain, hostnqn=host, **files)

    def assert_discreet(self, text):
        for path in [*self.keys.values(), *self.wrong.values()]:
            assert secret_of(path.read_text()) not in text + self.target.log()


@pytest.fixture(scope="module")
def door(make_shared_target, tmp_path_factory):
    door = Door(make_shared_target, tmp_path_factory.mktemp("door"))
    door.open()
    return door


ADMITTED = [
    ("plain", LISTED, "---"),
    ("plain", ONE_WAY, "r--"),
    ("plain", HOST, "rr-"),
    ("tls", HOST, "r-r"),
    ("tls", HOST, "rrr"),
]
REFUSED = [
    ("plain", STRANGER, "---", errno.ECONNREFUSED, f"does not admit host {STRANGER}"),
    ("plain", STRANGER, "rr-", errno.ECONNREFUSED, f"does not admit host {STRANGER}"),
    ("plain", None, "---", errno.ECONNREFUSED, "give a hostnqn that it lists"),
    ("plain", ONE_WAY, "---", errno.ENOKEY, "give dhchap_key"),
    ("plain", ONE_WAY, "w--", errno.EKEYREJECTED, "refused the dhchap_key"),
    ("plain", HOST, "wr-", errno.EKEYREJECTED, "refused the dhchap_key"),
    ("plain", HOST, "rw-", errno.EKEYREJECTED, "did not prove"),
    # Targets that have no key of their own for the host, and that ask it for none.
    ("plain", ONE_WAY, "rr-", errno.EKEYREJECTED, "did not prove"),
    ("plain", LISTED, "rr-", errno.EKEYREJECTED, "did not prove"),
    ("plain", HOST, "rrr", errno.ECONNREFUSED, "does not use TLS there"),
    ("tls", HOST, "rr-", errno.ECONNREFUSED, "give tls_psk"),
    ("tls", HOST, "rrw", errno.EKEYREJECTED, "tls_psk is wrong"),
    ("tls", STRANGER, "rrr", errno.EKEYREJECTED, f"does not list host {STRANGER}"),
    ("tls", HOST, "--r", errno.ENOKEY, "give dhchap_key"),
    ("tls", HOST, "wrr", errno.EKEYREJECTED, "refused the dhchap_key"),
    ("tls", HOST, "rwr", errno.EKEYREJECTED, "did not prove"),
    ("plain", HOST, "-r-", errno.EINVAL, "needs dhchap_key too"),
    ("tls", None, "rrr", errno.EINVAL, "needs hostnqn too"),
]


@pytest.mark.parametrize("way", ADMITTED, ids=str)
def test_a_listed_host_with_its_keys_writes_and_runs_chains(door, start_peer, way):
    peer = start_peer()
    for command in [("connect", door.knock(*way)), ["mount"], ("write", 1), ("load", 0)]:
        peer.do(*command)


def test_each_refusal_names_its_cause_and_disturbs_no_one(door, start_peer, effort, tally):
    inside, outside = start_peer(), start_peer(SHARED_PEER)
    for command in [("connect", door.secure), ["mount"], ("write", 1)]:
        inside.do(*command)
    controller = door.target.call("nvmf_subsystem_get_controllers", nqn=NQN)[-1]
    for *way, error, cause in REFUSED * effort(1, 10):
        status, message = outside.attempt("connect", door.knock(*way))
        assert (status, cause in message) == (error, True), (way, message)
        door.assert_discreet(message)
        inside.do("write", 1)
        tally("connections refused at the door")
    # It never had to reconnect.
    controllers = door.target.call("nvmf_subsystem_get_controllers", nqn=NQN)
    assert controller["cntlid"] in [each["cntlid"] for each in controllers]
    outside.do("connect", door.secure)


def why_it_gave_up(peer):
    """A call may fail before the last try has, and then cannot know the cause."""

    def cause():
        status, message = peer.attempt("mount")
        assert status == errno.ENOTCONN, message
        return message.partition("Reconnecting failed")[2]

    return wait_until(cause, "the client to give up")


def test_a_host_that_is_removed_is_cut_off_and_stays_out(door, start_peer):
    removed, peer = "nqn.2016-06.io.spdk:removed", start_peer()
    door.target.call("nvmf_subsystem_add_host", nqn=NQN, host=removed)
    peer.do("patience", 200)
    peer.do("connect", door.knock("plain", removed, "---"))
    door.target.call("nvmf_subsystem_remove_host", nqn=NQN, host=removed, keep_connections=False)
    assert f"does not admit host {removed}" in why_it_gave_up(peer)


def test_one_host_has_several_connections_that_outlive_its_key_files(door, tmp_path):
    copies = [shutil.copy(path, tmp_path) for path in door.keys.values()]
    command = [BUILD / "test/stress/door/several", door.target.tcp, HOST, *copies]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as client:
        assert client.stdout.readline() == "connected\n"
        assert len(door.target.call("nvmf_subsystem_get_controllers", nqn=NQN)) == 3
        for copy in copies:
            os.unlink(copy)
        assert client.communicate("\n", PATIENCE)[0] == "read\n"


def test_a_mistaken_address_is_explained_without_its_secret(door, start_peer):
    peer, key = start_peer(), door.keys["dhchap_key"]
    for parameters, cause in [
        (f"dhchap_key={key.read_text().strip()}", "give the path of the key's file"),
        (f"dhchap-key={key}", "no parameter 'dhchap-key'; there are: dhchap_key"),
        ("tls_psk=", "tls_psk has no value"),
        (f"hostnqn={HOST}", "hostnqn is given twice"),
        (f"tls_psk={key}", "holds a DH-HMAC-CHAP key, not a TLS key"),
        (f"dhchap_key={key}.absent", "absent: No such file"),
        (f"dhchap_key={key.parent}", "Is a directory"),
    ]:
        status, message = peer.attempt("connect", f"{door.plain}?hostnqn={HOST}&{parameters}")
        assert (status, cause in message) == (errno.EINVAL, True), message
        door.assert_discreet(message)


def test_rocksdb_takes_the_keys_in_its_uri(door):
    uri = address(f"sode://{door.target.tcp}", ":", pushdown="on", hostnqn=HOST, **door.keys)
    env = hosting(BUILD / "lib/libsode_rocksdb_preload.so")
    ldb = ["ldb", f"--fs_uri={uri}", "--db=/rocks"]
    run(*ldb, "--create_if_missing", "put", "key", "value", env=env)
    assert run(*ldb, "get", "key", env=env) == "value\n"
    assert "rocks/CURRENT" in door.sode("ls")


def test_wiredtiger_takes_the_keys_in_its_target(door):
    options = f'early_load=true,config=(target="{door.secure}")'
    extension = f'extensions=["{BUILD}/lib/libsode_wiredtiger.so"={{{options}}}]'
    run("wt", "-h", "tiger", "-C", extension, "create", "table:t", env=hosting())
    assert "tiger/t.wt" in door.sode("ls")


def test_losing_a_tls_target_raises_no_signal(start_target, start_peer, tmp_path):
    keys = make_keys(tmp_path / "keys")
    target = start_target(secure_config(tmp_path / "keys"))
    peer = start_peer(SHARED_PEER)
    peer.do("connect", address(target.tcp, hostnqn=HOST, **keys))
    target.stop(signal.SIGKILL)
    peer.close()
    assert peer.process.returncode == 0


@pytest.fixture
def guarded(start_target, start_peer, tmp_path):
    """A target on a file, and its client, which has unflushed writes and no key files left."""
    keys, config = make_keys(tmp_path / "keys"), secure_config(tmp_path / "keys")
    calls_of(config, "bdev")[:] = calls_of(file_config(tmp_path / "image"), "bdev")
    own = {name: Path(shutil.copy(path, tmp_path)) for name, path in keys.items()}
    target, peer = start_target(config), start_peer()

    def connect(patience_ms):
        peer.do("patience", patience_ms)
        peer.populate(address(target.tcp, hostnqn=HOST, **own))
        peer.do("overwrite", 2)
        for path in own.values():
            path.unlink()
        return target, peer

    return connect


def test_a_client_with_keys_and_tls_outlives_restarts(guarded, effort, tally):
    target, peer = guarded(PATIENCE * 1000)
    for restart in range(1, effort(1, 10) + 1):
        target.stop(signal.SIGKILL)
        target.start()
        for command in ["load 0", "chain device", f"write {restart}", "overwrite 0"]:
            peer.do(command)
        assert peer.do("reconnects") == str(restart)
        tally("restarts with keys and TLS")


def without_tls(config):
    params_of(config, "nvmf_subsystem_add_listener")[0]["secure_channel"] = False


def without_its_key(config):
    del params_of(config, "nvmf_subsystem_add_host")[0]["dhchap_ctrlr_key"]


@pytest.mark.parametrize(
    ("weaken", "cause"), [(without_tls, "does not use TLS"), (without_its_key, "did not prove")]
)
def test_a_reconnection_settles_for_no_less(guarded, weaken, cause):
    target, peer = guarded(100)
    config = json.loads(target.config_path.read_text())
    weaken(config)
    target.config_path.write_text(json.dumps(config))
    # So its last try meets the new target, however long that takes to start.
    with stopped(peer):
        target.stop(signal.SIGKILL)
        target.start()
    assert cause in why_it_gave_up(peer)
    assert target.call("bdev_get_iostat")["bdevs"][0]["bytes_written"] == 0
    peer.kill()
