# SPDX-License-Identifier: BSD-3-Clause
"""Starting sode_tgt from a config."""

import json
import signal

import pytest
from harness import NQN, calls_of, example_config, file_config, ram_config


@pytest.mark.default_pool
def test_the_file_example_keeps_its_data_across_a_restart(start_target, start_peer, tmp_path):
    target = start_target(file_config(tmp_path / "sode.img"))
    writer = start_peer().populate(target.vfio, seed=5)
    assert target.stats()["flushes"] > 0
    # Neither side gets to tidy up, and the endpoint's socket stays behind.
    writer.kill()
    target.stop(signal.SIGKILL)

    target.start()
    start_peer().verify(target.vfio, seed=5)


@pytest.mark.default_pool
def test_a_saved_config_restarts_over_a_logical_volume(start_target, start_peer, tmp_path):
    image = tmp_path / "lvols.img"
    with image.open("wb") as file:
        file.truncate(128 << 20)
    config = example_config("file")
    calls_of(config, "bdev").clear()
    nvmf = calls_of(config, "nvmf")
    nvmf[:] = [call for call in nvmf if call["method"] != "nvmf_subsystem_add_ns"]
    first = start_target(config)
    first.call("bdev_uring_create", name="Disk", filename=str(image), block_size=512)
    first.call("bdev_lvol_create_lvstore", bdev_name="Disk", lvs_name="store", clear_method="none")
    first.call("bdev_lvol_create", lvs_name="store", lvol_name="base", size_in_mib=64)
    first.call("bdev_sode_create", name="Sode0", base_bdev_name="store/base")
    first.call("nvmf_subsystem_add_ns", nqn=NQN, namespace={"bdev_name": "Sode0"})
    start_peer().populate(first.vfio, seed=3).close()
    saved = first.rpc("save_config")
    assert first.stop() == 0

    start_peer().verify(start_target(saved).vfio, seed=3)


def test_a_base_that_never_appears_is_named(make_target):
    log = make_target(ram_config(base_bdev_name="store/base")).fails_to_start()
    assert "cannot use the base bdev store/base: No such device" in log


@pytest.mark.parametrize(
    "resave",
    [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n") + "\r\n\r\n"],
    ids=["byte-order-mark", "crlf"],
)
def test_a_config_may_be_saved_by_any_editor(make_target, resave):
    target = make_target(ram_config())
    text = json.dumps(json.loads(target.config_path.read_text()), indent=2)
    target.config_path.write_bytes(resave(text).encode())
    target.start()
    assert target.stats()["name"] == "Sode0"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "config.json:1: not valid JSON"),
        ('{\n"subsystems": [\n}', "config.json:3: not valid JSON"),
        ('{"subsystems": []} {}', "text after the end"),
        ("[" * 100000, "nesting too deep"),
        ('{"subsystem": []}', 'a "subsystems" array'),
    ],
    ids=["empty", "syntax", "two", "deep", "shape"],
)
def test_a_file_that_is_no_config_is_refused(make_target, text, cause):
    assert cause in make_target(text).fails_to_start()


def test_a_missing_config_is_named(make_target):
    target = make_target("")
    target.config_path.unlink()
    assert "config.json: No such file" in target.fails_to_start()


def test_a_bad_parameter_is_named(make_target):
    assert "unknown parameter 'lease'" in make_target(ram_config(lease=5)).fails_to_start()


def test_an_unknown_method_is_named(make_target):
    config = ram_config()
    calls_of(config, "bdev")[1]["method"] = "bdev_sode_craete"
    assert "bdev_sode_craete" in make_target(config).fails_to_start()


def test_a_ram_disk_larger_than_the_machine_is_refused(make_target):
    assert "the machine has" in make_target(ram_config(mib=1 << 30)).fails_to_start()


def test_a_second_target_leaves_the_first_one_s_endpoint_alone(target, make_target, start_peer):
    second = make_target(target.config_path.read_text())
    assert "another target is serving" in second.fails_to_start()
    start_peer().populate(target.vfio).do("chain")
