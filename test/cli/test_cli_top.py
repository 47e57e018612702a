# SPDX-License-Identifier: BSD-3-Clause
"""sode top."""

import contextlib
import os
import pty
import select
import signal
import termios
from pathlib import Path

from harness import PATIENCE, ram_config, wait_until
from peer import ENDLESS


def row(frame, name):
    """The first table's row for a name, by column."""
    lines = [line.split() for line in frame.splitlines()]
    heading = next(line for line in lines if line[:1] == ["PROGRAM"])
    return dict(zip(heading, next(line for line in lines if line[:1] == [name]), strict=True))


def test_a_busy_emulating_target_shows_rates_split_latency_and_lag(sode, start_target, start_peer):
    target = start_target(ram_config(profile={"processors": {"count": 2}}))
    peer = start_peer().populate(target.vfio)
    peer.send("load", ENDLESS)
    wait_until(lambda: target.stats()["host_hops"] > 0, "a report")
    frames = sode.ok("top", target.socket, "--frames", 2, "--interval", 700)
    peer.kill()

    assert frames.count("Sode0: placement auto, emulated, lag ") == 2
    walk = row(frames, "walk.o:walk")
    assert walk == row(frames, "(all)") | {"PROGRAM": "walk.o:walk"}
    assert "0" not in (walk["CHAINS/s"], walk["HOPS/s"])
    assert 0 < int(walk["DEVICE"].removesuffix("%")) < 100
    assert walk["P50"].endswith("s") and walk["P99"].endswith("s")
    assert walk["FAIL/s"] == "0"


def test_a_pipe_gets_one_frame_of_plain_text(remote, sode, target, program):
    source = "int stop(struct bpf_sode *ctx) { ctx->done = 1; return 0; }"
    remote.provide("file", bytes(512))
    remote.ok("chain", program(source, "\033[2J%n.o"), "file", "--placement", "device")
    frame = sode.ok("top", target.socket, "--interval", 10)

    assert frame.count("Sode0: placement auto\n") == 1
    assert "\033" not in frame
    # What happened before the interval is in the totals only.
    assert list(row(frame, "?[2J%n.o:stop").values())[1:6] == ["0", "0", "-", "-", "-"]
    assert ["?[2J%n.o:stop", "device", "1"] in [line.split()[:3] for line in frame.splitlines()]
    if reason := target.stats()["device"].get("no_counters_reason"):
        assert f"No counters on the device: {reason}\n" in frame


def test_a_terminal_is_repainted_to_fit_until_ctrl_c(sode, target):
    with contextlib.ExitStack() as cleanup:
        ours, theirs = pty.openpty()
        cleanup.callback(os.close, ours)
        cleanup.callback(os.close, theirs)
        termios.tcsetwinsize(theirs, (3, 30))
        top = cleanup.enter_context(
            sode.spawn("top", target.socket, "--interval", 10, stdout=theirs, env={"TERM": "xterm"})
        )
        cleanup.callback(top.kill)
        screen = ""
        while screen.count("\033[J") < 2:
            assert select.select([ours], [], [], PATIENCE)[0]
            screen += os.read(ours, 4096).decode()
        top.send_signal(signal.SIGINT)
        assert top.wait(PATIENCE) == -signal.SIGINT
    lines = ["Sode0: placement auto", "PROGRAM CHAINS/s HOPS/s DEVIC"]
    assert screen.startswith(("\033[H" + "".join(f"{x}\033[K\r\n" for x in lines) + "\033[J") * 2)


def test_being_stopped_while_it_waits_for_the_target_does_no_harm(sode, target):
    def state():
        return Path(f"/proc/{top.pid}/stat").read_text().rpartition(")")[2].split()[0]

    def is_waiting():
        with contextlib.suppress(FileNotFoundError):
            files = [str(fd.readlink()) for fd in Path(f"/proc/{top.pid}/fd").iterdir()]
            return state() == "S" and any(name.startswith("socket:") for name in files)

    with contextlib.ExitStack() as cleanup:
        target.process.send_signal(signal.SIGSTOP)
        cleanup.callback(target.process.send_signal, signal.SIGCONT)
        top = cleanup.enter_context(sode.spawn("top", target.socket, "--interval", 10))
        cleanup.callback(top.kill)
        wait_until(is_waiting, "the request")
        top.send_signal(signal.SIGSTOP)
        wait_until(lambda: state() == "T", "the stop")
        top.send_signal(signal.SIGCONT)
        target.process.send_signal(signal.SIGCONT)
        out, err = top.communicate(timeout=PATIENCE)
    assert (top.returncode, err) == (0, "")
    assert out.startswith("Sode0: ")


def test_a_target_with_no_bdev_and_one_that_is_gone(sode, target):
    target.call("bdev_sode_delete", name="Sode0")
    assert "no SODE bdev" in sode.ok("top", target.socket, "--interval", 10)
    assert "does not take --target" in sode.fails("top", target.socket, "--target=x", status=2)
    assert target.stop() == 0
    assert f"{target.socket}: cannot reach" in sode.fails("top", target.socket)
