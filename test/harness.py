# SPDX-License-Identifier: BSD-3-Clause
"""A real sode_tgt on private paths. Tests get one from the fixtures in conftest.py."""

import copy
import functools
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
import weakref
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SODE_BUILD", ROOT / "build"))
NQN = "nqn.2016-06.io.spdk:sode"
# Seconds. It only turns a hang into a failure, so it is generous.
PATIENCE = 60
LONG = os.environ.get("SODE_STRESS") == "long"
# A short round repeats exactly. A long one draws a seed, which SODE_SEED repeats.
SEED = int(os.environ.get("SODE_SEED") or (random.getrandbits(31) if LONG else 1))


class RpcError(Exception):
    """The target, or rpc.py, refused a call."""


def wait_until(condition, what):
    """Returns the first true result of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def example_config(name="ram"):
    return json.loads((ROOT / "examples" / f"{name}.json").read_text())


def calls_of(config, subsystem):
    """The list of a subsystem's calls in a config. Changing it changes the config."""
    return next(s["config"] for s in config["subsystems"] if s["subsystem"] == subsystem)


def params_of(config, method):
    """The params of each call of a method in a config. Changing them changes the config."""
    calls = (call for s in config["subsystems"] for call in s["config"] or [])
    return [call["params"] for call in calls if call["method"] == method]


def _is_vfio(address):
    return address is not None and address["trtype"].upper() == "VFIOUSER"


def ram_config(mib=64, endpoints=1, **sode_params):
    """examples/ram.json, resized, with more vfio-user endpoints and bdev_sode_create parameters."""
    config = example_config()
    calls = calls_of(config, "nvmf")
    listener = next(call for call in calls if _is_vfio(call["params"].get("listen_address")))
    calls += [copy.deepcopy(listener) for _ in range(endpoints - 1)]
    (disk,) = params_of(config, "bdev_malloc_create")
    disk["num_blocks"] = (mib << 20) // disk["block_size"]
    params_of(config, "bdev_sode_create")[0].update(sode_params)
    return config


def with_small_pool(config):
    """Adds room for only 4,095 I/Os, as the C tests' rig does. A target then starts much sooner."""
    call = {"method": "bdev_set_options", "params": {"bdev_io_pool_size": 4095}}
    return config | {"subsystems": [*config["subsystems"], {"subsystem": "bdev", "config": [call]}]}


def last_cpu_mask():
    """Where a target runs by default. It depends on which worker has the test."""
    return f"[{max(os.sched_getaffinity(0))}]"


def file_config(image, mib=64, **sode_params):
    """examples/file.json, on a new file, with more bdev_sode_create parameters."""
    image.touch()
    os.truncate(image, mib << 20)
    config = example_config("file")
    params_of(config, "bdev_uring_create")[0]["filename"] = str(image)
    params_of(config, "bdev_sode_create")[0].update(sode_params)
    return config


def disk_config(device, endpoints=1, **sode_params):
    """The bdevs of examples/local-disk.json, on a block device. The rest is ram_config()'s."""
    config = ram_config(endpoints=endpoints)
    calls_of(config, "bdev")[:] = calls_of(example_config("local-disk"), "bdev")
    params_of(config, "bdev_sode_file_create")[0]["filename"] = str(device)
    params_of(config, "bdev_sode_create")[0].update(sode_params)
    return config


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def reserve_port(owner):
    """Keeps other tests off a port while its owner lives. A target can share it."""
    holder = socket.socket()
    weakref.finalize(owner, holder.close)
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder.getsockname()[1]


@functools.cache
def _sanitizer_runtimes():
    libraries = subprocess.check_output(["ldd", BUILD / "lib/libsode.so"], text=True)
    return re.findall(r"=> (\S+/libasan\.so\S*)", libraries)


def hosting(*preloads):
    """The environment for a stock program that will load our libraries, and these at its start.

    In a sanitized build they need ASan's runtime, which must be loaded before anything else.
    Stock programs leak on purpose, so our own drivers are the ones that are checked for leaks.
    """
    libraries = [*_sanitizer_runtimes(), *map(str, preloads)]
    return os.environ | {"LD_PRELOAD": " ".join(libraries), "ASAN_OPTIONS": "detect_leaks=0"}


class Target:
    """One sode_tgt. `vfio` and `tcp` are what sode_connect() and `sode --target` take."""

    def __init__(self, directory, config):
        """Moves the config's listeners into `directory` and onto a free loopback port."""
        self.directory = Path(directory)
        self.socket = self.directory / "rpc.sock"
        self.config_path = self.directory / "config.json"
        self.log_path = self.directory / "target.log"
        self.endpoints = []
        self.tcp = None
        self.process = None
        if not isinstance(config, str):
            for listener in params_of(config, "nvmf_subsystem_add_listener"):
                self._make_private(listener["listen_address"])
            config = json.dumps(config)
        self.config_path.write_text(config)

    def _make_private(self, address):
        if _is_vfio(address):
            address["traddr"] = str(self.directory / f"vfio{len(self.endpoints)}")
            self.endpoints.append(address["traddr"])
        else:
            address.update(traddr="127.0.0.1", trsvcid=str(reserve_port(self)))
            self.tcp = self.tcp or f"tcp://127.0.0.1:{address['trsvcid']}"

    @property
    def vfio(self):
        return self.endpoints[0]

    def spawn(self, cpumask=None, program=BUILD / "bin/sode_tgt", options=(), **popen_args):
        """Starts the process, by default on the last CPU, without waiting for it to serve."""
        cpumask = cpumask or last_cpu_mask()
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [program, "-c", self.config_path, "-r", self.socket, "-m", cpumask, *options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **popen_args,
            )

    def start(self, **spawn_args):
        """Starts the target, or starts it again after stop(), and waits until it serves."""
        self.spawn(**spawn_args)
        wait_until(self._serves, "the target to start")

    def fails_to_start(self, **spawn_args):
        """Returns the log of a start that is refused."""
        self.spawn(**spawn_args)
        assert self.process.wait(PATIENCE) == 1, self.log()
        return self.log()

    def _serves(self):
        assert self.process.poll() is None, f"the target did not start:\n{self.log()}"
        try:
            return self.call("framework_wait_init")
        except OSError:
            return False

    def stop(self, sig=signal.SIGTERM):
        """Ends the target if it is running, and returns its exit status."""
        self.process.send_signal(sig)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.wait()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def rpc(self, *args):
        """Runs SPDK's rpc.py with our plug-in. Returns its output, decoded if it is JSON."""
        script = Path(os.environ["SPDK_DIR"]) / "scripts/rpc.py"
        result = subprocess.run(
            [sys.executable, script, "--plugin", "sode.rpc", "-s", self.socket, *map(str, args)],
            env={**os.environ, "PYTHONPATH": str(ROOT / "python")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if result.returncode != 0:
            raise RpcError(result.stdout + result.stderr)
        output = result.stdout.strip()
        return json.loads(output) if output.startswith(("[", "{")) else output

    def call(self, method, **params):
        """Sends one JSON-RPC request as it is, which is quicker than rpc.py and checks nothing."""
        request = {"jsonrpc": "2.0", "id": 1, "method": method}
        if params:
            request["params"] = params
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(PATIENCE)
            link.connect(str(self.socket))
            link.sendall(json.dumps(request).encode())
            with link.makefile() as replies:
                line = replies.readline()
        if not line:
            raise ConnectionResetError(f"the target did not answer {method}")
        reply = json.loads(line)
        if "error" in reply:
            raise RpcError(reply["error"]["message"])
        return reply["result"]

    def stats(self, name="Sode0"):
        return self.call("bdev_sode_get_stats", name=name)[0]


def memory_bytes(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) << 10


def peak_memory_mib(process):
    return memory_bytes(process, "VmHWM") / (1 << 20)


def with_shadow(mib):
    """A limit on resident memory. ASan adds a shadow, and red zones around each allocation."""
    return mib * 5 // 4 if _sanitizer_runtimes() else mib


def without_quarantine():
    """The environment for a process whose memory is measured. ASan would hoard what it frees."""
    return os.environ | {
        "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:quarantine_size_mb=1"
    }
