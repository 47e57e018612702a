# SPDX-License-Identifier: BSD-3-Clause
"""Each failure has an exception of its own, which names the cause, and the handles work on."""

import contextlib
import errno
import os
import pickle
import signal
import struct
import subprocess
import sys

import pytest
import sode
from harness import BUILD, ROOT, example_config, free_port, params_of, wait_until
from python_support import LIST, finish_script, numbers, paused, run_script, spawn_script

# test/client/programs/script.h
READ, READ_FOR_EVER, RETURN, LOAD, LOOP = 1, 2, 3, 4, 6


def step(op, value, size=0, file=0):
    return struct.pack("<2Q2I4Q", 0, 0, op, file, value, size, 0, 0)


@pytest.fixture(scope="module")
def script(connection):
    return connection.load(BUILD / "test/client/programs/script.o")


@pytest.mark.parametrize("placement", ["device", "host"])
def test_each_failure_of_a_chain(make_file, script, placement):
    file = make_file(bytes(512))
    for kind, number, options in [
        (sode.ProgramStatusError, errno.ECANCELED, {"input": step(RETURN, 7)}),
        (sode.FaultError, errno.EFAULT, {"input": step(LOAD, 1 << 30)}),
        (sode.FaultError, errno.EBADF, {"input": step(READ, 0, 8, file=1)}),
        (sode.FuelError, errno.EDQUOT, {"input": step(LOOP, 1 << 40)}),
        (sode.OutOfRangeError, errno.ERANGE, {"input": step(READ, 512, 8)}),
        (sode.HopLimitError, errno.ELOOP, {"input": step(READ_FOR_EVER, 0, 8), "max_hops": 5}),
        (sode.OutputTooLargeError, errno.ENOBUFS, {"trail": 16}),
        (sode.LimitError, errno.E2BIG, {"input": bytes(1 << 17)}),
    ]:
        with pytest.raises(kind) as caught:
            script.chain(file, placement=placement, **options)
        assert (type(caught.value), caught.value.errno) == (kind, number)
        assert script.chain(file, placement=placement).stats.hops == 1


def test_a_programs_status_survives_pickling(make_file, script):
    with pytest.raises(sode.ProgramStatusError) as caught:
        script.chain(make_file(bytes(512)), input=step(RETURN, 7))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.status, str(copy)) == (sode.ProgramStatusError, 7, str(caught.value))


def test_each_failure_of_a_scan(make_file, expand):
    file = make_file(b"\4a\4b\4")
    with pytest.raises(sode.OutputTooLargeError, match="at least 8 bytes"):
        expand.scan(file, 0, 4, output=7)
    with pytest.raises(sode.OutputTooLargeError):
        expand.scan(file, 0, 4, capacity=7)
    with pytest.raises(sode.OutOfRangeError):
        expand.scan(file, 0, 1 << 60)
    with pytest.raises(sode.OutOfRangeError):
        expand.scan(file, 6)
    stream = expand.stream(file, chunk_size=2, capacity=4)
    assert [next(stream), next(stream)] == [b"aaaa", b"bbbb"]
    for _ in range(2):
        with pytest.raises(sode.ProgramStatusError) as caught:
            next(stream)
        assert caught.value.status == -1
    with pytest.raises(sode.InvalidArgumentError, match="no statistics"):
        print(stream.stats)


def test_a_stream_whose_file_is_cut_is_stale(make_file, count_byte):
    file = make_file(bytes(1 << 20))
    with count_byte.stream(file, chunk_size=4096) as stream, pytest.raises(sode.StaleError):
        next(stream)
        file.truncate(0)
        list(stream)


def test_each_failure_of_a_volume(connection, mounted, make_file):
    file = make_file(b"kept")
    for kinds, call in [
        ((sode.NotFoundError, FileNotFoundError), lambda: mounted.open("missing")),
        ((sode.ExistsError, FileExistsError), make_file),
        ((sode.NoSpaceError,), lambda: file.write(bytes(65 << 20))),
        ((sode.BusyError,), connection.mount),
        ((sode.UnsupportedError,), connection.zone_count),
        ((sode.ReadOnlyError,), lambda: connection.open_raw(0, 512).write(b"x")),
    ]:
        with pytest.raises(sode.Error) as caught:
            call()
        assert all(isinstance(caught.value, kind) for kind in kinds), caught.value
    mounted.close()
    with pytest.raises(sode.ExistsError):
        connection.format()
    with connection.mount(read_only=True) as volume:
        with pytest.raises(sode.ReadOnlyError):
            volume.delete("file")
        assert volume.open("file").read() == b"kept"


def test_what_c_would_misread_is_refused(mounted, make_file, list_sum, count_byte):
    file = make_file(LIST)
    for cause, call in [
        ("offset is -1", lambda: file.write(b"x", -1)),
        ("length is -1", lambda: file.read(-1)),
        ("size is 18446744073709551616", lambda: file.truncate(1 << 64)),
        ("length is 4294967312", lambda: list_sum.chain(file, 0, (1 << 32) + 16)),
        ("result is -8", lambda: list_sum.chain(file, result=-8)),
        ("NUL", lambda: mounted.delete("file\0s")),
        ("at least one file", lambda: list_sum.chain([])),
        ("nowhere", lambda: list_sum.chain(file, placement="nowhere")),
        ("is a chain's", lambda: list_sum.scan(file)),
    ]:
        with pytest.raises(sode.InvalidArgumentError, match=cause):
            call()
    for cause, call in [
        ("float", lambda: file.truncate(0.0)),
        ("not a str", lambda: list_sum.chain("file")),
        ("not a Volume", lambda: count_byte.scan(mounted)),
        ("no option 'flags'", lambda: count_byte.scan(file, flags=1)),
    ]:
        with pytest.raises(TypeError, match=cause):
            call()
    assert numbers(list_sum.chain(file, 0, 16, result=8).result) == [42]


def test_a_program_that_cannot_be_loaded(connection, tmp_path):
    for source in (b"", b"int main;", __file__):
        with pytest.raises(sode.ProgramRefusedError):
            connection.load(source)
    with pytest.raises(sode.NotFoundError, match="absent.o"):
        connection.load(tmp_path / "absent.o")
    with pytest.raises(sode.NotFoundError, match="there are .*grep"):
        sode.shipped_program("gerp")


def test_a_target_that_is_absent_busy_or_silent(embedded, connection):
    with pytest.raises(sode.TargetError):
        sode.connect(f"tcp://127.0.0.1:{free_port()}")
    with pytest.raises(sode.BusyError):
        sode.connect(embedded.endpoints[0])
    with paused(embedded), pytest.raises(sode.DeadlineError):
        sode.connect(embedded.tcp, timeout_ms=100)


def test_a_key_that_is_missing_and_a_program_that_is_not_allowed(start_target, tmp_path):
    keys = tmp_path / "keys"
    subprocess.run([sys.executable, ROOT / "examples/make_keys.py", keys], check=True)
    config = example_config("secure")
    params_of(config, "bdev_malloc_create")[0]["num_blocks"] = 2048
    params_of(config, "bdev_sode_create")[0]["allowed_programs"] = ["none"]
    for key in params_of(config, "keyring_file_add_key"):
        key["path"] = str(keys / os.path.basename(key["path"]))
    address = start_target(config).tcp
    options = {"hostnqn": "nqn.2016-06.io.spdk:host1", "tls_psk": keys / "tls.key"}
    with pytest.raises(sode.AuthenticationError):
        sode.connect(address, **options)
    options |= {"dhchap_key": keys / "host.key", "dhchap_ctrlr_key": keys / "target.key"}
    with sode.connect(address, **options) as connection:
        program = connection.load(BUILD / "examples/list_sum.o")
        with pytest.raises(sode.PlacementError):
            program.chain(connection.open_raw(0, 512), placement="device")


def test_a_target_that_dies():
    target = sode.EmbeddedTarget(size=1 << 20)
    connection = target.connect()
    with pytest.raises(sode.NotFormattedError):
        connection.mount()
    file = connection.open_raw(0, 512)
    os.kill(target.pid, signal.SIGKILL)
    with pytest.raises(sode.TargetError):
        # It may answer until the signal has arrived.
        while True:
            file.read()
    with pytest.raises(sode.TargetError, match="died: Killed"):
        target.close()
    assert file.closed and connection.closed and target.closed


def test_a_writer_that_was_paused_and_replaced_has_lost_its_lease():
    script = """
        import os, signal, sys, sode
        sode.init(heap_mib=64)
        volume = sode.connect(sys.argv[1]).mount()
        print("mounted", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
        for call in (lambda: volume.open("late", create=True).sync(), volume.close):
            try:
                call()
            except sode.LeaseLostError:
                print("lost")
    """

    def try_mount():
        with contextlib.suppress(sode.BusyError):
            return connection.mount()

    with sode.EmbeddedTarget(size=16 << 20, tcp=True, settings={"lease_ms": 500}) as target:
        connection = target.connect()
        connection.format()
        process = spawn_script(script, target.tcp)
        try:
            assert process.stdout.readline() == "mounted\n"
            volume = wait_until(try_mount, "the lease to run out")
        finally:
            process.send_signal(signal.SIGCONT)
            out = finish_script(process)
        assert (out.split(), volume.list()) == (["lost", "lost"], {})


def test_a_missing_build_is_named(tmp_path):
    script = """
        import sode
        try:
            sode.connect_none()
        except sode.NotFoundError as error:
            print(error)
    """
    out = run_script(script, env=os.environ | {"SODE_BUILD": str(tmp_path)})
    assert f"{tmp_path}/lib/libsode.so.0 is missing" in out
