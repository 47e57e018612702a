# SPDX-License-Identifier: BSD-3-Clause
"""Any buffer is used where it lies, and Python runs on meanwhile."""

import array
import ctypes
import mmap
import struct
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy
import pyarrow
import pytest
from python_support import LIST, numbers, paused, wait_for_call

DATA = bytes(range(1, 49))


def mapped(data):
    buffer = mmap.mmap(-1, len(data))
    buffer[:] = data
    return buffer


def spread(data):
    view = memoryview(bytearray(2 * len(data)))[::2]
    view[:] = data
    return view


def matrix(data, kind="<u2"):
    return numpy.frombuffer(data, kind).reshape(2, -1).copy()


WRITABLE = {
    "bytearray": bytearray,
    "unaligned": lambda data: memoryview(bytearray(b"." + data))[1:],
    "array": lambda data: array.array("Q", data),
    "mmap": mapped,
    "ctypes": lambda data: (ctypes.c_uint32 * 12).from_buffer_copy(data),
    "numpy": matrix,
    "big_endian": lambda data: matrix(data, ">u4"),
    "records": lambda data: matrix(data, "u1,<u2"),
    "arrow": lambda data: pyarrow.py_buffer(bytearray(data)),
    "strided": spread,
    "reversed": lambda data: memoryview(bytearray(data[::-1]))[::-1],
    "fortran": lambda data: numpy.asfortranarray(matrix(data)),
}
READ_ONLY = {
    "bytes": bytes,
    "view": lambda data: memoryview(bytearray(data)).toreadonly(),
    "frozen_numpy": lambda data: numpy.frombuffer(data, "<u8"),
    "frozen_arrow": pyarrow.py_buffer,
}


def test_any_buffer_is_an_input(make_file, list_sum):
    file, nodes = make_file(), make_file(LIST, "list")
    for kind, make in (WRITABLE | READ_ONLY).items():
        file.truncate(0)
        assert (file.write(make(DATA)), file.read()) == (len(DATA), DATA), kind
        result = list_sum.chain(nodes, 0, 16, input=make(DATA), result=len(DATA)).result
        assert numbers(result) == [numbers(DATA)[0] + 42, *numbers(DATA)[1:]], kind


def test_any_writable_buffer_is_an_output(make_file, expand):
    file, runs = make_file(DATA), make_file(b"\5x", "runs")
    for kind, make in WRITABLE.items():
        buffer = make(bytes(len(DATA)))
        assert (file.readinto(buffer), bytes(memoryview(buffer))) == (len(DATA), DATA), kind
        assert expand.scan(runs, output=buffer).output == b"xxxxx", kind
        assert bytes(memoryview(buffer)) == b"xxxxx" + DATA[5:], kind


def test_what_cannot_be_filled_is_refused(make_file):
    file = make_file(DATA)
    for buffer in [*(make(DATA) for make in READ_ONLY.values()), numpy.array([None]), "text", 48]:
        with pytest.raises(TypeError):
            file.readinto(buffer)
    for data in ("text", 48, None):
        with pytest.raises(TypeError):
            file.write(data)
    assert file.read() == DATA


def test_a_result_is_a_view_of_the_callers_buffer(make_file, list_sum):
    scratch = bytearray(struct.pack("<Q", 1))
    file = make_file(LIST)
    assert list_sum.chain(file, 0, 16, input=scratch, result=scratch).result.obj is scratch
    assert numbers(scratch) == [43]
    # Nothing holds it any longer, so it can be resized.
    scratch.clear()
    assert numbers(list_sum.chain(file, 0, 16, result=numpy.int64(8)).result) == [42]


def allocated_by(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_python_makes_no_copy(make_file, expand):
    size = 4 << 20
    runs, out, file = b"\1x" * (size // 2), bytearray(size), make_file()
    calls = {
        "write": lambda: file.write(runs),
        "readinto": lambda: file.readinto(out),
        "scan": lambda: expand.scan(file, output=out),
        "scan_write": lambda: expand.scan_write(file, runs),
    }
    for name, call in calls.items():
        assert allocated_by(call) < size // 64, name
    assert out == file.read() == b"x" * (size // 2) + runs[size // 2 :]
    assert size <= allocated_by(file.read) < size + size // 64


def test_other_threads_run_during_a_call_and_cannot_move_its_buffer(
    embedded, make_file, list_sum, count_byte
):
    file, buffer = make_file(LIST), bytearray(8)
    calls = [
        (lambda: file.readinto(buffer), 32),
        (lambda: list_sum.chain(file, 0, 16, result=buffer, placement="device"), 42),
        (lambda: count_byte.scan(file, params=b"\1", output=buffer, placement="device"), 1),
    ]
    with ThreadPoolExecutor(1) as thread:
        for call, expected in calls:
            # Only this thread can let the target go on, and for that it needs the GIL.
            with paused(embedded):
                waiting = thread.submit(call)
                wait_for_call(file)
                time.sleep(0.05)
                assert not waiting.done()
                with pytest.raises(BufferError):
                    buffer.clear()
            waiting.result()
            assert numbers(buffer) == [expected]


def test_references_to_objects_are_neither_stored_nor_overwritten(make_file):
    file = make_file(bytes(64))
    for references in (
        numpy.array(["text", None]),
        numpy.zeros(2, [("count", "i8"), ("owner", "O")]),
        (ctypes.py_object * 2)(1, 2),
    ):
        for use in (file.write, file.readinto):
            with pytest.raises(TypeError, match="references to Python objects"):
                use(references)
    assert file.write(numpy.zeros(2, [("Offset", "i8")])) == 16
