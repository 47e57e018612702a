# SPDX-License-Identifier: BSD-3-Clause
"""No order of closing, collecting, forking or interrupting reaches freed memory, or hangs."""

import copy
import gc
import itertools
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sode
from harness import BUILD, params_of, ram_config, wait_until
from python_support import (
    LIST,
    finish_script,
    numbers,
    paused,
    run_script,
    spawn_script,
    wait_for_call,
)

COUNT_BYTE = BUILD / "examples/count_byte.o"


def scans_running():
    return sum(thread.name == "sode" for thread in threading.enumerate())


def test_closing_a_connection_closes_what_came_from_it(embedded):
    with sode.connect(embedded.tcp) as connection:
        connection.format(force=True)
        volume = connection.mount()
        file = volume.open("file", create=True)
        file.write(bytes(1 << 16))
        program = connection.load(COUNT_BYTE, scan=True)
        stream = program.stream(file, chunk_size=512)
        next(stream)
    uses = {
        connection: connection.info,
        volume: volume.list,
        file: file.read,
        program: program.optimise,
        stream: stream.__next__,
    }
    for handle, use in uses.items():
        assert handle.closed
        handle.close()
        for call in (use, handle.__enter__):
            with pytest.raises(sode.ClosedError):
                call()
    # The lease was given up, and the size was synced.
    with sode.connect(embedded.tcp) as connection:
        assert connection.mount().list() == {"file": 1 << 16}


def test_a_request_refuses_a_closed_file(make_file, list_sum, count_byte):
    file = make_file(LIST)
    file.close()
    for request in (list_sum.chain, list_sum.pull, count_byte.scan, count_byte.stream):
        with pytest.raises(sode.ClosedError, match="'file' is closed"):
            request(file)


def test_a_file_keeps_its_volume_until_it_is_collected(connection):
    connection.format(force=True)
    file = connection.mount().open("file", create=True)
    gc.collect()
    file.write(b"kept")
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(file)
    del file
    with connection.mount() as volume:
        assert volume.list() == {"file": 4}


def test_an_abandoned_stream_ends(make_file, count_byte):
    for _ in count_byte.stream(make_file(bytes(1 << 20)), chunk_size=512):
        assert scans_running() == 1
        break
    wait_until(lambda: scans_running() == 0, "the scan to end")


def test_waiting_streams_leave_a_queue_pair_for_other_calls(start_target, transport):
    config = ram_config()
    for params in params_of(config, "nvmf_create_transport"):
        params["max_io_qpairs_per_ctrlr"] = 4
    with sode.connect(getattr(start_target(config), transport)) as connection:
        program, file = connection.load(COUNT_BYTE, scan=True), connection.open_raw(0, 64)
        waiting = []
        with pytest.raises(sode.LimitError, match="queue pair"):
            for _ in range(4):
                waiting.append(program.stream(file, chunk_size=8))
                next(waiting[-1])
        assert file.read(1) == b"\0"
        assert len(list(waiting[0])) == 7
        assert len(list(program.stream(file, chunk_size=8))) == 8


def test_closing_waits_for_another_threads_call(embedded, make_file, list_sum):
    file = make_file(LIST)
    with ThreadPoolExecutor(2) as threads, paused(embedded):
        chain = threads.submit(list_sum.chain, file, 0, 16, result=8)
        wait_for_call(file)
        time.sleep(0.02)
        closing = threads.submit(file.close)
        wait_until(lambda: file.closed, "the close to start")
        time.sleep(0.05)
        assert not closing.done()
    closing.result()
    assert numbers(chain.result().result) == [42]


def test_threads_that_race_with_a_close_get_an_answer_or_an_error(mounted, make_file):
    make_file(LIST)

    def read(file):
        with pytest.raises(sode.ClosedError):
            while True:
                assert file.read() == LIST

    with ThreadPoolExecutor(3) as threads:
        for _ in range(10):
            with mounted.open("file") as file:
                readers = [threads.submit(read, file) for _ in range(3)]
                time.sleep(0.002)
            for reader in readers:
                reader.result()


def test_a_close_that_is_interrupted_anywhere_is_finished_by_the_next(connection):
    def interrupt_at(step):
        steps = itertools.count()

        def trace(frame, event, argument):
            # These are where Python runs a signal's handler.
            if event in ("call", "c_return") and next(steps) == step:
                raise KeyboardInterrupt

        return trace

    connection.format(force=True)
    for step in itertools.count():
        # It cannot be unmounted while libsode has the file open.
        with connection.mount() as volume:
            file = volume.open("file", create=True)
            try:
                sys.setprofile(interrupt_at(step))
                file.close()
                sys.setprofile(None)
                break
            except KeyboardInterrupt:
                pass
    assert step > 5


def test_exiting_with_everything_open_syncs_and_gives_up_the_lease(embedded, connection):
    script = """
        import sys, sode
        connection = sode.connect(sys.argv[1])
        file = connection.mount().open("file", create=True)
        file.write(bytes(1 << 16))
        stream = connection.load(sys.argv[2], scan=True).stream(file, chunk_size=512)
        next(stream)
    """
    connection.format(force=True)
    run_script(script, embedded.tcp, COUNT_BYTE)
    with connection.mount() as volume:
        assert volume.list() == {"file": 1 << 16}


def test_a_fork_connects_only_if_its_parent_has_not(embedded):
    script = """
        import os, sys, warnings, sode
        warnings.simplefilter("ignore", DeprecationWarning)

        def in_fork(call):
            if os.fork() == 0:
                try:
                    print(call())
                except sode.ForkError:
                    print("refused")
                sys.exit()
            assert os.wait()[1] == 0

        in_fork(lambda: sode.connect(sys.argv[1]).info().capacity)
        connection = sode.connect(sys.argv[1])
        in_fork(lambda: sode.connect(sys.argv[1]))
        in_fork(connection.info)
        print(len(connection.open_raw(0, 512).read()))
    """
    assert run_script(script, embedded.tcp).split() == [str(64 << 20), "refused", "refused", "512"]


def test_a_fork_does_not_keep_the_endpoint_that_its_parent_closes():
    script = """
        import multiprocessing, signal, warnings, sode
        warnings.simplefilter("ignore", DeprecationWarning)
        with sode.EmbeddedTarget(size=1 << 20) as target:
            with target.connect():
                fork = multiprocessing.get_context("fork").Process(target=signal.pause, daemon=True)
                fork.start()
            print(len(target.connect().open_raw(0, 512).read()), fork.is_alive())
    """
    assert run_script(script) == "512 True\n"


def test_ctrl_c_ends_a_long_scan_and_the_handles_work_on(embedded):
    script = """
        import sys, sode
        connection = sode.connect(sys.argv[1])
        program, file = connection.load(sys.argv[2], scan=True), connection.open_raw(0, 64 << 20)
        print(len(program.scan(file, 0, 100 * 512, chunk_size=512).output), flush=True)
        try:
            program.scan(file, 0, 100 * 512, chunk_size=512, output=799)
        except sode.OutputTooLargeError as error:
            print(error.strerror, flush=True)
        try:
            # Many minutes' worth of round trips.
            program.scan(file, chunk_size=1, capacity=8, depth=1, placement="device")
        except KeyboardInterrupt:
            print(len(program.scan(file, 0, 512).output))
    """

    def chunks():
        return embedded.rpc("bdev_sode_get_stats")[0]["scan_chunks"]

    process = spawn_script(script, embedded.tcp, COUNT_BYTE)
    try:
        assert process.stdout.readline() == "800\n"
        assert "at least 800 bytes" in process.stdout.readline()
        before = chunks()
        wait_until(lambda: chunks() > before + 10, "the scan to start")
        process.send_signal(signal.SIGINT)
    finally:
        assert finish_script(process) == "8\n"
