# SPDX-License-Identifier: BSD-3-Clause
"""Files and lists as people save or type them give the same result, or say what is wrong."""

import errno
import json
import subprocess

import pytest
from door_support import HOST, address, make_keys, secret_of, secure_config
from harness import BUILD, ROOT, calls_of, params_of, ram_config
from store_support import run

SODE = BUILD / "bin/sode"
BOM = "\ufeff"


def test_a_config_and_its_keys_as_windows_saves_them_admit_the_host(
    make_target, start_peer, tmp_path
):
    keys = make_keys(tmp_path / "keys")
    target = make_target(secure_config(tmp_path / "keys"))
    text = json.dumps(json.loads(target.config_path.read_text()), indent="\t")
    text = text.replace('"SODE"', '"SODE", // "nqn": isn\'t {\n/* "nqn": */')
    target.config_path.write_bytes((BOM + text.replace("\n", "\r\n") + "\r\n\r\n").encode())
    for path in keys.values():
        path.write_bytes(f"{BOM}\r\n  {path.read_text().strip()}\t\r\n\r\n".encode())
    target.start()
    start_peer().do("connect", address(target.tcp, hostnqn=HOST, **keys))


def flipped(key):
    return key[:20] + ("B" if key[20] == "A" else "A") + key[21:]


# Each takes the key, with no newline.
BAD_KEYS = [
    (lambda key: "\n", "is empty"),
    (lambda key: key.encode("utf-16"), "not UTF-16"),
    (lambda key: key[:-1], "does not end in a colon"),
    (lambda key: key[:-5] + ":", "wrong length"),
    (lambda key: key[:-2] + ":", "not valid base64"),
    (flipped, "does not match its checksum"),
    (lambda key: key.replace(":0", ":9", 1), "unknown hash"),
    (lambda key: key[:40] + "\n" + key[40:], "on one line"),
    (lambda key: f"{key}\n{key}\n", "alone in the file"),
    (lambda key: key * 3, "too long"),
    (lambda key: f'"{key}"', "must start with"),
    (lambda key: key.lower(), "must start with"),
    (lambda key: key.split(":")[2], "must start with"),
]


@pytest.mark.parametrize("name", ["dhchap_key", "tls_psk"])
def test_a_spoilt_key_file_is_explained_on_each_side(make_target, start_peer, tmp_path, name):
    keys = make_keys(tmp_path / "keys")
    target, peer = make_target(secure_config(tmp_path / "keys")), start_peer()
    path, key = keys[name], keys[name].read_text().strip()

    def check(cause):
        status, message = peer.attempt("connect", address(target.tcp, hostnqn=HOST, **keys))
        assert status == errno.EINVAL, message
        for text in message, target.fails_to_start():
            assert cause in text and str(path) in text and secret_of(key) not in text

    for spoil, cause in BAD_KEYS:
        spoilt = spoil(key)
        path.write_bytes(spoilt if isinstance(spoilt, bytes) else spoilt.encode())
        check(cause)
    path.write_text(key)
    path.chmod(0o644)
    check("chmod 600")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"dhchap_key"', '"dhchap-key"', "no parameter 'dhchap-key'"),
        ('"psk"', '"tls_psk"', "no parameter 'tls_psk'"),
        ('"secure_channel"', '"secure-channel"', "no parameter 'secure-channel'"),
        ('"namespace"', '"no_auto_visible": true, "namespace"', "no parameter 'no_auto_visible'"),
        ('"psk": "tls"', '"psk": "host"', "holds a DH-HMAC-CHAP key, not a TLS key"),
        ('"psk": "tls"', '"psk": "KEY"', "config.json:1: a key is in the config"),
        ("false", 'false,\n"allow_any_host": true', ':2: "allow_any_host" is given twice'),
        (": 512", ": NaN", "config.json:1: JSON has no NaN"),
        (": 512", ': "512"', "from call 1 of bdev_malloc_create"),
        ('"name": "target"', '"name": null', "from call 2 of keyring_file_add_key"),
        (
            '"nvmf", "config": [{"method": "nvmf_set_',
            '"NVMf", "config": [{"method": "nvmf_',
            "no method",
        ),
        ('"config"', '"configs"', "subsystem 1 must have just"),
        ('"params"', '"param"', "call 1 of subsystem 1 must have just"),
        ('"keyring"', "\u201ckeyring\u201d", "config.json:1: not valid JSON"),
    ],
)
def test_a_slip_in_a_config_stops_the_target(make_target, tmp_path, old, new, cause):
    key = make_keys(tmp_path / "keys")["tls_psk"].read_text().strip()
    target = make_target(secure_config(tmp_path / "keys"))
    text = target.config_path.read_text()
    target.config_path.write_text(text.replace(old, new.replace("KEY", key), 1))
    log = target.fails_to_start()
    assert cause in log and secret_of(key) not in log


def test_an_endpoint_behind_a_host_list_is_left_out(start_target, start_peer):
    config = ram_config()
    (subsystem,) = params_of(config, "nvmf_create_subsystem")
    subsystem["allow_any_host"] = False
    host = {"nqn": subsystem["nqn"], "host": HOST}
    calls_of(config, "nvmf").append({"method": "nvmf_subsystem_add_host", "params": host})
    target = start_target(config)
    assert f"not serving the endpoint {target.vfio}" in target.log()
    assert start_peer().attempt("connect", target.vfio)[0] != 0
    start_peer().do("connect", f"{target.tcp}?hostnqn={HOST}")


def test_params_that_are_no_object_are_refused(make_target):
    config = ram_config()
    calls_of(config, "bdev")[0]["params"] = ["Malloc0"]
    assert 'a "params" object' in make_target(config).fails_to_start()


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs") / "tree"
    run(SODE, "kv", "create", path, "--depth", "2")
    return path


def test_json_in_utf_16_is_called_that(make_target, tree, tmp_path):
    target, profile = make_target(ram_config()), tmp_path / "profile.json"
    target.config_path.write_text(target.config_path.read_text(), "utf-16")
    profile.write_text((ROOT / "profiles/optane.json").read_text(), "utf-16")
    assert "not UTF-16" in target.fails_to_start()
    assert "not UTF-16" in run(SODE, "kv", "get", tree, "7", "--profile", profile, status=1)


def test_a_profile_and_a_key_list_as_windows_saves_them(tree, tmp_path):
    profile = tmp_path / "profile.json"
    text = (ROOT / "profiles/optane.json").read_text()
    profile.write_bytes((BOM + text.replace("\n", "\r\n") + "\r\n").encode())
    # As xargs passes a file's lines, and then as "$(cat keys)" does.
    keys = [f"{BOM}7\r", "\r", "008\r", " 9\r\n\r\n10\t11 \r"]
    out = run(SODE, "kv", "get", tree, *keys, "--profile", profile)
    assert out == "".join(f"{key}\t{key}\n" for key in range(7, 12))


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("1,000", "put spaces between keys, and nothing between digits"),
        ("1;2", "put spaces between keys"),
        ("key", "not 'key'"),
        ("7.0", "not '7.0'"),
        ("1E+06", "not '1E+06'"),
        ('"7"', "not '\"7\"'"),
        ("\r\n", "the list of keys is empty"),
    ],
)
def test_an_ambiguous_key_is_not_guessed(tree, key, cause):
    result = subprocess.run([SODE, "kv", "get", tree, key], capture_output=True, text=True)
    assert (result.returncode, result.stdout, cause in result.stderr) == (2, "", True)
