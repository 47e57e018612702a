# SPDX-License-Identifier: BSD-3-Clause
"""The read-only bdev under the embedded target, through its RPCs."""

import os

import pytest
from harness import RpcError, calls_of, params_of, ram_config


def test_it_is_created_saved_and_deleted(target, tmp_path):
    for name, length, blocks in [("Empty", 0, 1), ("Whole", 1024, 2), ("Odd", 1025, 3)]:
        params = {"name": name, "filename": str(tmp_path / name)}
        (tmp_path / name).write_bytes(bytes(length))
        assert target.call("bdev_sode_file_create", **params) == name
        (bdev,) = target.call("bdev_get_bdevs", name=name)
        assert (bdev["num_blocks"], bdev["supported_io_types"]["write"]) == (blocks, False)
        saved = target.call("framework_get_config", name="bdev")
        assert {"method": "bdev_sode_file_create", "params": params} in saved
        assert target.call("bdev_sode_file_delete", name=name)
        assert name not in [bdev["name"] for bdev in target.call("bdev_get_bdevs")]


def test_bad_parameters_are_named(target, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for params, cause in [
        ({"name": "F"}, "filename"),
        ({"name": "F", "filename": str(tmp_path / "absent")}, "absent: No such file"),
        ({"name": "F", "filename": str(tmp_path / "fifo")}, "fifo: not a regular file"),
        ({"name": "Sode0", "filename": __file__}, "Sode0 already exists"),
    ]:
        with pytest.raises(RpcError, match=cause):
            target.call("bdev_sode_file_create", **params)
    with pytest.raises(RpcError, match="no file bdev is named Malloc0"):
        target.call("bdev_sode_file_delete", name="Malloc0")


def test_writes_fail_and_change_nothing(sode, start_target, tmp_path):
    image = tmp_path / "image"
    image.write_bytes(data := b"x" * 2**24)
    config = ram_config()
    params_of(config, "bdev_sode_create")[0]["base_bdev_name"] = "File0"
    params = {"name": "File0", "filename": str(image)}
    calls_of(config, "bdev").insert(0, {"method": "bdev_sode_file_create", "params": params})
    assert "read-only" in sode.fails("format", "--force", "--target", start_target(config).vfio)
    assert image.read_bytes() == data
