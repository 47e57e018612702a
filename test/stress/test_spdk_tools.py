# SPDX-License-Identifier: BSD-3-Clause
"""To SPDK's own tools, which know nothing of SODE, the bdev and the target are a sound disk."""

import collections
import json
import os
import re
import subprocess
from pathlib import Path

from harness import BUILD, NQN, PATIENCE, ROOT, last_cpu_mask, ram_config

BDEVPERF = BUILD / "test/stress/spdk_tools/bdevperf"
PERF = Path(os.environ["SPDK_DIR"]) / "build/bin/spdk_nvme_perf"
MIB = 1 << 20


def call(method, **params):
    return {"method": method, "params": params}


def ram_disk(name):
    return call("bdev_malloc_create", name=name, num_blocks=8 * MIB // 512, block_size=512)


def file_disk(name, directory):
    (directory / name).write_bytes(bytes(8 * MIB))
    return call("bdev_uring_create", name=name, filename=str(directory / name), block_size=4096)


def bdevperf(directory, calls, jobs, seconds):
    """`jobs` is {bdev: (workload, bytes an I/O)}. They all run at once."""
    config = {"subsystems": [{"subsystem": "bdev", "config": calls}]}
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "jobs").write_text(
        "".join(
            f"[{bdev}]\nfilename={bdev}\nrw={workload}\nbs={size}\niodepth=16\n"
            for bdev, (workload, size) in jobs.items()
        )
    )
    command = [BDEVPERF, "-c", "config.json", "-j", "jobs", "-t", str(seconds)]
    command += ["-m", last_cpu_mask(), "--no-huge", "-s", "768", "--no-pci"]
    command += ["--disable-cpumask-locks", "--num-trace-entries=0"]
    return subprocess.run(
        command,
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=seconds + PATIENCE,
    )


def test_bdevperf_verifies_every_base_and_size(tmp_path, effort, tally):
    profile = json.loads((ROOT / "profiles/optane.json").read_text())
    # For each: its job, whether its base is a file, and more parameters.
    cases = {
        "block": ("verify", 512, False, {}),
        "odd": ("verify", 5 * 512, False, {}),
        "large": ("verify", 256 << 10, False, {}),
        "emulated": ("verify", 4096, False, {"profile": profile}),
        "file": ("verify", 8192, True, {}),
        # This verifies too, and resets the bdev every 10 seconds.
        "reset": ("reset", 4096, False, {}),
        "flush": ("flush", 4096, True, {}),
        "unmap": ("unmap", 4096, False, {}),
        "zeroes": ("write_zeroes", 4096, False, {}),
    }
    calls = []
    for name, (_, _, in_file, params) in cases.items():
        base = f"{name}_base"
        calls.append(file_disk(base, tmp_path) if in_file else ram_disk(base))
        calls.append(call("bdev_sode_create", name=name, base_bdev_name=base, **params))
    jobs = {name: case[:2] for name, case in cases.items()}
    result = bdevperf(tmp_path, calls, jobs, effort(1, 25))
    assert result.returncode == 0, result.stdout
    # It would go on without a job that it could not start.
    rows = re.findall(r"^\s*(\w+) *: +([\d.]+) +([\d.]+) +[\d.]+ +([\d.]+)", result.stdout, re.M)
    assert {row[0] for row in rows} >= set(cases), result.stdout
    for name, seconds, rate, failures in rows:
        assert float(rate) > 0, result.stdout
        # A reset aborts what is in flight.
        assert name == "reset" or float(failures) == 0, result.stdout
        if name in cases and cases[name][0] in ("verify", "reset"):
            tally(
                "writes that bdevperf read back and compared", round(float(seconds) * float(rate))
            )


def test_bdevperf_would_notice_a_wrong_byte(tmp_path):
    fault = {"io_type": "read", "error_type": "corrupt_data", "corrupt_offset": 100}
    calls = [
        ram_disk("Ram"),
        call("bdev_error_create", base_name="Ram"),
        call("bdev_sode_create", name="Sode0", base_bdev_name="EE_Ram"),
        call("bdev_error_inject_error", name="EE_Ram", num=1 << 20, corrupt_value=1, **fault),
    ]
    result = bdevperf(tmp_path, calls, {"Sode0": ("verify", 4096)}, 1)
    assert result.returncode != 0 and "Buffer mismatch" in result.stdout


def transport_id(target, transport):
    if transport == "vfio":
        return f"trtype:VFIOUSER traddr:{target.vfio} subnqn:{NQN}"
    port = target.tcp.rpartition(":")[2]
    return f"trtype:TCP adrfam:IPv4 traddr:127.0.0.1 trsvcid:{port} subnqn:{NQN}"


def counted(target):
    (disk,) = target.call("bdev_get_iostat", name="Sode0")["bdevs"]
    return collections.Counter({key: n for key, n in disk.items() if isinstance(n, int)})


def test_nvme_perf_reads_and_writes_without_an_error(start_target, transport, effort, tally):
    target = start_target(ram_config(mib=16))
    for size in effort([4096], [512, 4096, 256 << 10]):
        command = [PERF, "-r", transport_id(target, transport), "--no-huge", "-s", "256"]
        command += ["-c", f"[{min(os.sched_getaffinity(0))}]", "-q", "64", "-P", "2"]
        command += ["-w", "randrw", "-M", "70", "-o", str(size), "-t", str(effort(1, 5))]
        before = counted(target)
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert result.returncode == 0 and "with error" not in result.stderr, result.stderr
        done = counted(target) - before
        assert done["num_read_ops"] > 0 and done["num_write_ops"] > 0
        moved = done["bytes_read"] + done["bytes_written"]
        assert moved % size == 0
        tally("reads and writes by spdk_nvme_perf", moved // size)
