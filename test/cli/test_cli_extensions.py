# SPDX-License-Identifier: BSD-3-Clause
"""Helpers and policies that are built outside the tree."""

import random
import re
import zlib

import pytest
from cli_support import compile_extension
from harness import BUILD, ROOT, RpcError, ram_config

CHECKSUM = BUILD / "examples/checksum"
DATA = random.Random(7).randbytes(200_001)


def sides(err, what):
    return re.findall(rf"^hop \d+  (\w+) +{what} ", err, re.MULTILINE)


def test_a_policy_can_be_the_bdevs_default(sode, start_target, extension):
    split = ["--extension", extension("split_policy")]
    target = start_target(ram_config(placement="split"), options=split)
    remote = sode.using("--target", target.tcp)
    remote.ok("format")
    remote.ok("kv", "create", "tree", "--depth", 3)
    chain = remote.using("chain", BUILD / "bpf/kv_get.o", "tree", "--trace")
    placed = ["host", "host", "device", "device"]

    err = chain.run(*split)[2]
    assert (sides(err, "read"), sides(err, "ran")) == (placed, placed)
    assert target.stats()["reverse_offloads"] == 0
    err = chain.run()[2]
    assert (sides(err, "read"), sides(err, "ran")) == (["device"] * 4, placed)
    assert target.stats()["reverse_offloads"] == 2


def test_a_target_without_the_policy_refuses_its_name(remote, target, extension):
    remote.ok("kv", "create", "tree", "--depth", 1)
    options = ["--placement=split", "--extension", extension("split_policy")]
    assert "unknown placement 'split'" in remote.fails("kv", "get", "tree", 1, *options, status=2)
    with pytest.raises(RpcError, match="unknown placement 'split'"):
        target.call("bdev_sode_set_placement", name="Sode0", placement="split")


def test_the_embedded_target_gets_every_extension(sode, extension):
    sode.provide("data", DATA)
    sode.provide("end", len(DATA).to_bytes(8, "little"))
    names = ["crc32_helper", "split_policy", "crc32_helper"]
    options = [f"--extension={extension(name)}" for name in names]
    options += ["--scratch=end", "--out=out", "--placement=split", "--trace"]
    err = sode.run("chain", f"{CHECKSUM}.o", "data", *options)[2]
    assert sides(err, "ran") == ["host"] * 2 + ["device"] * 3
    assert (sode.cwd / "out").read_bytes()[8:12] == zlib.crc32(DATA).to_bytes(4, "little")


def test_the_applications_helper_runs_on_a_target_that_has_it(sode, start_target, extension):
    options = ["--extension", extension("crc32_helper")]
    target = start_target(ram_config(placement="device"), options=options)
    remote = sode.using("--target", target.vfio)
    remote.ok("format")
    remote.provide("data", DATA)
    assert sode.ok(target.vfio, f"{CHECKSUM}.o", "data", program=CHECKSUM) == (
        f"crc32: {zlib.crc32(DATA):08x}, hops: 4, on the device: 4\n"
    )


def test_a_missing_or_misused_helper_is_named(remote, program, extension):
    remote.provide("data", DATA)
    crc32 = ["--extension", extension("crc32_helper")]
    chain = remote.using("chain", f"{CHECKSUM}.o", "data")
    assert re.search(r"neither side.*checksum.bpf.c:\d+\) calls helper 5000", chain.fails())
    assert "'device' cannot run it" in chain.fails(*crc32, "--placement=device")
    assert "fuel" in chain.fails(*crc32, "--fuel=4000")
    stray = program("int f(struct bpf_sode *c) { return SODE_CALL(5000, 0, c->data, 4097); }")
    assert "gave a helper 4097 bytes" in remote.fails("chain", stray, "data", *crc32)
    remote.ok("verify", f"{CHECKSUM}.o", *crc32)


def test_an_application_loads_an_extension_through_the_shared_library(sode, extension):
    source = """
        #include <sode/extension.h>
        #include <sode/sode.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            struct sode_program *program;
            printf("%d ", sode_program_load_file(NULL, argv[1], NULL, &program));
            printf("%d ", sode_extension_load(argv[2]));
            printf("%d", sode_program_load_file(NULL, argv[1], NULL, &program));
            sode_program_free(program);
        }"""
    sode.provide("app.c", source.encode())
    library = [f"-L{BUILD}/lib", "-lsode", f"-Wl,-rpath,{BUILD}/lib", "-fsanitize=address"]
    sode.ok(f"-I{ROOT}/include", "app.c", *library, program="cc")
    assert sode.ok(f"{CHECKSUM}.o", extension("crc32_helper"), program="./a.out") == "-8 0 0"


def test_a_bad_extension_is_refused_by_both_commands(sode):
    def build(name, source):
        path = sode.cwd / f"{name}.c"
        path.write_text(f"#include <sode/extension.h>\n{source}")
        compile_extension(path, sode.cwd / name)

    init = "static int init(void) {{ {}; }} SODE_EXTENSION(init);".format
    sode.provide("text", b"not a library\n" * 10)
    build("plain", "int x;")
    build("failing", init("return -5"))
    build("clashing", init('return sode_policy_register("auto", (sode_policy_fn)1, 0)'))
    build("needy", init("int nowhere(void); return nowhere()"))
    for name, cause in {
        "absent": "No such file",
        "text": "invalid ELF header",
        "plain": "no SODE_EXTENSION()",
        "failing": "it returned -5, Input/output error",
        "clashing": "a policy called 'auto' exists",
        "needy": "nowhere",
    }.items():
        ours = sode.fails("verify", BUILD / "bpf/kv_get.o", "--extension", name)
        assert f"extension {name}: " in ours and cause in ours
        options = ["-r", sode.tmp / "rpc.sock", "--extension", name]
        status, _, err = sode.run(*options, program=BUILD / "bin/sode_tgt")
        assert (status, err) == (1, ours.replace("sode: ", "sode_tgt: "))
