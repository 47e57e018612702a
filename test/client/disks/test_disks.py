# SPDX-License-Identifier: BSD-3-Clause
"""Targets on a local block device, and the proof that it is a file's. test/vm has NVMe/TCP."""

import contextlib
import errno
import json
import os
import subprocess

import pytest
from filesystems import PARTITION_OFFSET, LoopDevice
from harness import BUILD, NQN, PATIENCE, RpcError, disk_config, params_of, ram_config, wait_until
from stalls import stopped


@pytest.fixture
def witness(start_peer):
    program = BUILD / "test/client/disks/witness"
    return lambda address, reconnect_ms=PATIENCE * 1000: start_peer(
        program, [address, str(reconnect_ms)]
    )


@pytest.fixture
def blank_disk():
    with contextlib.ExitStack() as cleanup:
        yield lambda *args: cleanup.enter_context(contextlib.closing(LoopDevice(*args))).path


def write(filesystem, text="original"):
    """A file of one block, which is overwritten in place."""
    path = filesystem.path / "file"
    with open(os.open(path, os.O_WRONLY | os.O_CREAT), "wb", buffering=0) as file:
        file.write(text.encode().ljust(4096, b"\0"))
        os.fsync(file.fileno())
    return path


def address_of(path):
    """Of its first byte, on its file system's device."""
    table = subprocess.check_output(["/usr/sbin/filefrag", "-v", "-b1", path], text=True)
    return int(table.splitlines()[3].split(":")[2].split("..")[0])


def aim(client, path):
    client.do("range", int(client.do("prove", path)) + address_of(path))


def refusal(client, path):
    error, text = client.attempt("prove", path)
    assert error == errno.EXDEV, text
    return text


def test_the_device_reads_what_the_kernel_last_wrote(partition, witness):
    client = witness(partition.target.vfio)
    assert client.do("prove", write(partition)) == str(PARTITION_OFFSET)
    aim(client, write(partition))
    for text in "first", "second":
        write(partition, text)
        assert client.do("chain") == f"1 {text}"


@pytest.mark.parametrize("sector", [512, 4096])
def test_a_target_may_serve_only_the_partition(make_filesystem, start_target, witness, sector):
    filesystem = make_filesystem("ext4", 16, offset=1 << 20, sector=sector)
    target = start_target(disk_config(filesystem.device))
    assert target.call("bdev_get_bdevs", name="Sode0")[0]["block_size"] == sector
    client = witness(target.tcp)
    assert client.do("prove", write(filesystem)) == "0"
    aim(client, write(filesystem))
    assert client.do("chain") == "1 original"


def test_a_private_target_starts_beside_a_mount(make_filesystem, witness):
    filesystem = make_filesystem("ext4", 16)
    client = witness(filesystem.disk)
    client.do("open", write(filesystem))
    assert client.do("chain") == "1 original"


def test_a_copy_of_the_disk_is_refused(make_filesystem, blank_disk, start_target, witness):
    filesystem, copy = make_filesystem("ext4", 16), blank_disk(16 << 20)
    path = write(filesystem)
    filesystem.unmount()
    subprocess.check_call(["dd", f"if={filesystem.disk}", f"of={copy}", "bs=1M", "status=none"])
    filesystem.mount()
    text = refusal(witness(start_target(disk_config(copy)).vfio), path)
    assert f"serves another disk, {copy}" in text
    assert f"start a target on {filesystem.disk}" in text


def test_a_target_that_reads_through_the_page_cache_is_refused(
    make_filesystem, start_target, witness
):
    filesystem = make_filesystem("ext4", 16)
    config = disk_config(filesystem.disk)
    del params_of(config, "bdev_sode_file_create")[0]["direct"]
    text = refusal(witness(start_target(config).vfio), write(filesystem))
    assert f"{filesystem.disk} through its page cache" in text and '"direct": true' in text


def test_a_target_with_no_block_device_is_refused(make_filesystem, start_target, witness):
    client = witness(start_target(ram_config()).vfio)
    assert "mount the target's namespace" in refusal(client, write(make_filesystem("ext4", 16)))


def test_each_file_system_needs_its_own_proof(serve_filesystem, make_filesystem, witness):
    served, other = serve_filesystem("ext4", 16), make_filesystem("ext4", 16)
    client = witness(served.target.vfio)
    for _ in range(2):
        assert "another disk" in refusal(client, write(other))
        assert client.do("prove", write(served)) == "0"
    assert "cannot identify" in refusal(client, "/proc/version")


def test_a_repeat_does_not_need_the_target(serve_filesystem, witness):
    filesystem = serve_filesystem("ext4", 16)
    client, path = witness(filesystem.target.vfio), write(filesystem)
    client.do("prove", path)
    with stopped(filesystem.target):
        assert client.do("prove", path) == "0"


def test_a_connection_returns_to_its_own_disk_only(serve_filesystem, blank_disk, witness):
    filesystem = serve_filesystem("ext4", 16)
    target, path = filesystem.target, write(filesystem)
    client = witness(target.tcp)
    aim(client, path)
    assert target.stop() == 0
    target.start()
    assert client.do("chain") == "1 original"
    client.close()

    client = witness(target.tcp, reconnect_ms=50)
    aim(client, path)
    with stopped(client):
        assert target.stop() == 0
        config = json.loads(target.config_path.read_text())
        params_of(config, "bdev_sode_file_create")[0]["filename"] = blank_disk(16 << 20)
        target.config_path.write_text(json.dumps(config))
        target.start()
    wait_until(lambda: "not known to be the disk" in client.attempt("chain")[1], "the refusal")
    assert target.stats()["cached_maps"] == 0
    client.do("open", path)
    assert client.do("chain") == "0 original"


def test_a_namespace_that_is_swapped_takes_no_old_map(serve_filesystem, blank_disk, witness):
    filesystem = serve_filesystem("ext4", 16)
    target = filesystem.target
    client = witness(target.tcp)
    client.do("open", write(filesystem))
    assert client.do("chain") == "1 original"
    target.call("bdev_sode_file_create", name="Disk1", filename=blank_disk(16 << 20), direct=True)
    target.call("bdev_sode_create", name="Sode1", base_bdev_name="Disk1")
    target.call("nvmf_subsystem_remove_ns", nqn=NQN, nsid=1)
    target.call("nvmf_subsystem_add_ns", nqn=NQN, namespace={"nsid": 1, "bdev_name": "Sode1"})
    assert client.do("chain") == "0 original"
    assert target.stats("Sode1")["cached_maps"] == 0


def test_direct_is_saved_and_needs_a_block_device(target, blank_disk):
    disk = blank_disk(1 << 20)
    assert target.rpc("bdev_sode_file_create", "--direct", disk, "Disk0") == "Disk0"
    params = {"name": "Disk0", "filename": disk, "direct": True}
    saved = target.call("framework_get_config", name="bdev")
    assert {"method": "bdev_sode_file_create", "params": params} in saved
    for change, cause in [
        ({"filename": __file__}, "direct needs a block device"),
        ({"direct": "yes"}, "direct must be true or false"),
    ]:
        with pytest.raises(RpcError, match=cause):
            target.call("bdev_sode_file_create", **params | {"name": "Disk1"} | change)
