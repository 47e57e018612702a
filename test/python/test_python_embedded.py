# SPDX-License-Identifier: BSD-3-Clause
"""An embedded target serves what it is given, refuses the rest, and leaves nothing behind."""

import os
import signal
from pathlib import Path

import pytest
import sode
from harness import BUILD, wait_until
from python_support import LIST, numbers, spawn_script

ODD_NAME = os.fsdecode(b'a "b"\\ \xff%s\n')


def sum_on_device(connection, file):
    program = connection.load(BUILD / "examples/list_sum.o")
    chain = program.chain(file, 0, 16, result=8, placement="device")
    assert chain.stats.device_hops == 3
    return numbers(chain.result)[0]


def test_it_has_its_settings_endpoints_and_rpcs():
    with sode.EmbeddedTarget(size=1 << 20, endpoints=2, settings={"placement": "idle"}) as target:
        infos = [connection.info() for connection in (target.connect(), target.connect())]
        assert {(info.capacity, info.placement) for info in infos} == {(1 << 20, "idle")}
        assert target.rpc("bdev_sode_set_placement", name="Sode0", placement="host") is True
        assert target.rpc("bdev_sode_get_stats")[0]["placement"] == "host"
        with pytest.raises(sode.RpcError, match="Method not found"):
            target.rpc("bdev_sode_nothing")
    assert not Path(target.rpc_socket).parent.exists()
    assert not Path(f"/proc/{target.pid}").exists()
    with pytest.raises(sode.ClosedError):
        target.connect()


def test_an_image_keeps_its_volume_and_has_one_target(tmp_path):
    image = tmp_path / ODD_NAME
    with sode.EmbeddedTarget(image=image, size=16 << 20) as target:
        connection = target.connect()
        assert connection.info().can_flush
        connection.format()
        connection.mount().open("list", create=True).write(LIST)
        with pytest.raises(sode.BusyError, match="another embedded target"):
            sode.EmbeddedTarget(image=image)
    with pytest.raises(sode.InvalidArgumentError, match="exists and has 16777216 bytes"):
        sode.EmbeddedTarget(image=image, size=8 << 20)
    with sode.EmbeddedTarget(image=image) as target:
        connection = target.connect()
        assert sum_on_device(connection, connection.mount().open("list")) == 42


def test_a_file_is_read_in_place_and_never_written(tmp_path):
    path = tmp_path / ODD_NAME
    path.write_bytes(LIST)
    with sode.EmbeddedTarget(file=path, endpoints=0, tcp=True) as target:
        connection = target.connect()
        assert sum_on_device(connection, connection.open_raw(0, len(LIST))) == 42
        with pytest.raises(sode.Error):
            connection.format(force=True)
    assert path.read_bytes() == LIST


def test_a_disk_serves_its_ordinary_files(make_filesystem):
    filesystem = make_filesystem("ext4")
    (filesystem.path / "list").write_bytes(LIST)
    with sode.EmbeddedTarget(disk=filesystem.device) as target:
        connection = target.connect()
        with open(filesystem.path / "list", "rb") as ordinary:
            file = connection.open_fd(ordinary)
        file.settle()
        assert file.descriptor_info().guard == "lease"
        assert sum_on_device(connection, file) == 42


def test_what_it_cannot_serve_is_named(tmp_path):
    fifo, short, absent = tmp_path / "fifo", tmp_path / "short", tmp_path / "absent"
    os.mkfifo(fifo)
    short.write_bytes(b"x")
    for kind, cause, options in [
        (sode.InvalidArgumentError, "just one of", {}),
        (sode.InvalidArgumentError, "just one of", {"size": 512, "file": short}),
        (sode.InvalidArgumentError, "multiple of 512", {"size": 1000}),
        (sode.InvalidArgumentError, "multiple of 4096", {"image": absent, "size": 512}),
        (sode.InvalidArgumentError, "multiple of 4096", {"image": short}),
        (sode.InvalidArgumentError, "needs an endpoint", {"size": 512, "endpoints": 0}),
        (sode.InvalidArgumentError, "neither a regular file", {"file": fifo}),
        (sode.InvalidArgumentError, "neither a regular file", {"file": tmp_path}),
        (sode.NotFoundError, "absent", {"image": absent}),
        (sode.TargetError, "nowhere", {"size": 1 << 20, "settings": {"placement": "nowhere"}}),
    ]:
        with pytest.raises(kind, match=cause):
            sode.EmbeddedTarget(**options)
    assert sorted(tmp_path.iterdir()) == [fifo, short]


def test_it_ends_with_a_killed_python_whose_fork_lives_on():
    script = """
        import os, sys, sode
        target = sode.EmbeddedTarget(size=1 << 20)
        if os.fork() != 0:
            print(target.pid, target.rpc_socket, flush=True)
        sys.stdin.read()
    """
    with spawn_script(script) as process:
        pid, socket = process.stdout.readline().split()
        process.send_signal(signal.SIGKILL)
        wait_until(lambda: not Path(socket).parent.exists(), "the target's files to go")
        wait_until(lambda: not Path(f"/proc/{pid}/exe").exists(), "the target to end")
