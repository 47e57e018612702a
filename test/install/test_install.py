# SPDX-License-Identifier: BSD-3-Clause
"""What `make install` gives works after a move, with the checkout and the cache out of reach."""

import json
import re
import shlex
import shutil
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import interfaces
import pytest
from harness import PATIENCE, ROOT, last_cpu_mask, ram_config, with_small_pool
from install_support import CONFIG, SPDK, VERSION, Installation, make
from pages import blocks
from scheduling import needs_two_cpus

SUM = "sum: 5050, hops: 100, round trips: "


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    base = tmp_path_factory.mktemp("installed")
    make("install", f"DESTDIR={base}/stage", "PREFIX=/opt/sode")
    return (base / "stage/opt/sode").rename(base / "moved")


@pytest.fixture
def installed(prefix, tmp_path):
    return Installation(prefix, tmp_path)


@pytest.fixture(scope="module")
def served(prefix, tmp_path_factory):
    with Installation(prefix, tmp_path_factory.mktemp("served")).serving() as target:
        yield target


def documented(word):
    """The one script of the manual's page that has this word."""
    scripts = (block for block in blocks("docs/installing.md") if "run by" in block.markers)
    (script,) = (block.text for block in scripts if word in block.text)
    return script


def test_the_checkout_and_the_cache_are_out_of_reach(installed):
    assert installed.run("find", ROOT, CONFIG["SODE_CACHE"], "-mindepth", "1") == ""


def test_the_commands_find_their_parts(installed):
    installed.check_commands()


def test_the_library_is_versioned_and_exports_only_its_own_names(installed):
    library = installed.prefix / "lib/libsode.so"
    assert library.resolve().name == f"libsode.so.{VERSION}"
    assert "soname: [libsode.so.0]" in installed.run("readelf", "--dynamic", library)
    symbols = installed.run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert "sode_connect@@SODE_0.1" in symbols
    assert [name for name in symbols if not re.fullmatch(r"(sode_\w+@@?)?SODE_[\d.]+", name)] == []
    assert installed.run("pkg-config", "--modversion", "sode") == f"{VERSION}\n"


def test_the_licences_of_what_is_linked_in_come_with_it(prefix):
    phrases = {"ubpf": "Apache License", "prevail-*": "Permission is hereby", "libc-*": "Copyright"}
    if (SPDK / "LICENSE").exists():
        parts = ["spdk", "dpdk", "isa-l", "isa-l-crypto", "libvfio-user"]
        phrases |= dict.fromkeys(parts, "Redistributions in binary form")
    for work, phrase in phrases.items():
        files = prefix.glob(f"share/doc/sode/licences/{work}/*")
        assert any(phrase in path.read_text() for path in files), work


@pytest.mark.parametrize(("tool", "out"), [("pkg-config --cflags", "."), ("cmake", "out")])
def test_the_example_builds_and_runs(installed, served, tool, out):
    installed.shell(documented(tool), PREFIX=installed.prefix)
    assert installed.run(f"{out}/list_sum", served.vfio, f"{out}/list_sum.o").startswith(SUM)


def test_cmake_refuses_to_stand_in_for_a_later_release(installed):
    (installed.cwd / "CMakeLists.txt").write_text("project(p NONE)\nfind_package(sode 99 REQUIRED)")
    assert f"version: {VERSION}" in installed.run("cmake", ".", status=1)


def test_both_sides_optimise_a_scan(installed, served):
    shutil.copy(Path(__file__).with_name("optimised.c"), installed.cwd)
    (installed.cwd / "numbers").write_bytes(struct.pack("<1000q", *range(-9, 991)))
    installed.run("sode", "--target", served.tcp, "put", "numbers")
    installed.shell("cc optimised.c $(pkg-config --cflags --libs sode)")
    programs = installed.run("pkg-config", "--variable=programdir", "sode").strip()
    command = ["./a.out", served.tcp, f"{programs}/stats64.o", "numbers"]
    path = {"LD_LIBRARY_PATH": installed.prefix / "lib"}
    if CONFIG["LLVM_CONFIG"]:
        lines = installed.run(*command, **path).splitlines()
        assert lines == [f"{chunks} on the device: 990 -9 490500" for chunks in (0, 1)]
    else:
        assert "LLVM" in installed.run(*command, status=1, **path)


def test_both_stores_load_their_plug_ins(installed, served):
    installed.check_stores(served)


def test_a_program_links_both_plug_ins(installed):
    (installed.cwd / "main.c").write_text("""
        #include <sode/wiredtiger.h>
        /* sode::WrapRocksDB(), without the seconds that RocksDB's headers take to compile. */
        void wrap(void) __asm__("_ZN4sode11WrapRocksDBESt10unique_ptrIN7rocksdb2DBESt14default_deleteIS2_EE");
        void *volatile used[] = {wrap, sode_wiredtiger_init, wiredtiger_open};
        int main(void) { return 0; }""")  # noqa: E501
    (installed.cwd / "CMakeLists.txt").write_text("""
        project(p C)
        find_package(sode REQUIRED)
        add_executable(by_cmake main.c)
        target_link_libraries(by_cmake sode::rocksdb sode::wiredtiger)""")
    loaded = installed.shell(
        """{ cmake . && make; } >&2
        cc main.c $(pkg-config --cflags --libs sode_rocksdb sode_wiredtiger) -Wl,-rpath,$LIB
        ./by_cmake; ./a.out; ldd by_cmake a.out""",
        LIB=installed.prefix / "lib",
    )
    assert len(re.findall(rf"libsode_\w+\.so => {installed.prefix}/", loaded)) == 4


def test_rpc_py_has_the_plug_in(installed, served):
    installed.run("sode_rpc", "-s", served.socket, "bdev_sode_set_placement", "Sode0", "host")
    assert served.stats()["placement"] == "host"


@needs_two_cpus
def test_the_benchmark_finds_its_files(installed):
    options = ["--smoke", "--json", "--profile", "optane", "--placement", "device"]
    assert json.loads(installed.run("sode_bench", "run", *options, "--clients", "1"))["summary"]


def test_the_benchmark_explains_an_instruction_that_the_cpu_lacks(installed):
    """An extension's trap stands in for a baseline that was built on a later CPU."""
    source = "#include <signal.h>\n__attribute__((constructor)) void trap(void) { raise(SIGILL); }"
    (installed.cwd / "trap.c").write_text(source)
    script = "cc -shared -fPIC trap.c -o trap.so; exec sode_bench run --extension ./trap.so"
    assert "build it on this machine" in installed.shell(script, status=-signal.SIGILL)


def test_the_bdev_runs_in_another_spdk_application(installed, make_target):
    installed.shell(documented("spdk_app"), keep=SPDK, PREFIX=installed.prefix, SPDK=SPDK)
    target = make_target(with_small_pool(ram_config(placement="device")))
    Path(target.vfio).mkdir()
    options = ["--no-huge", "-s", "1024", "--no-pci", "--disable-cpumask-locks"]
    installed.start(target, "examples/spdk_app/my_tgt", options)

    data = bytes(range(256)) * 300
    (installed.cwd / "data").write_bytes(data)
    output = installed.shell(
        """sode --target $TCP format; sode --target $TCP put data; cd examples
        cc checksum.c crc32_helper.c $(pkg-config --cflags --libs sode) -Wl,-rpath,$LIB
        ./a.out $VFIO checksum.o data""",
        TCP=target.tcp,
        VFIO=target.vfio,
        LIB=installed.prefix / "lib",
    )
    assert output == f"crc32: {zlib.crc32(data):08x}, hops: 2, on the device: 2\n"


def test_the_units_commands_serve_the_sample_config(installed, make_target):
    """As systemd would run them, but in private directories."""
    home = make_target("").directory

    def private(text):
        text = re.sub(r"/(run|etc|var/lib)/sode\b", str(home), text)
        return text.replace("/opt/sode", str(installed.prefix))

    unit = private((installed.prefix / "lib/systemd/system/sode.service").read_text())
    start, wait = (shlex.split(line) for line in re.findall(r"^ExecStart\w*=(.*)", unit, re.M))
    assert start.pop() == "$SODE_TGT_OPTIONS"
    (home / "target.json").write_text(private((installed.examples / "service.json").read_text()))
    installed.run("truncate", "-s", "64M", home / "volume.img")
    command = installed.command(*start, "-m", last_cpu_mask())
    with subprocess.Popen(command, env=installed.env, cwd="/") as service:
        try:
            installed.run(*wait)
            installed.run("sode", "--target", home / "vfio0", "format")
        finally:
            service.terminate()
        assert service.wait(PATIENCE) == 0


def test_the_man_pages_have_every_command_option_and_function(installed):
    def rendered(*pages):
        result = subprocess.run(
            ["groff", "-k", "-mandoc", "-Tutf8", "-P-cbou", "-ww", *pages],
            cwd=installed.prefix / "share/man",
            capture_output=True,
            text=True,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    commands = [f"sode {name}" for name in interfaces.sode_commands(installed.prefix)]
    assert {"sode scan", "sode kv get", "sode doctor", "sode metrics"} <= set(commands)
    for command in ["sode", "sode_tgt", "sode_bench", *commands]:
        words = subprocess.check_output([*command.split(), "--help"], env=installed.env, text=True)
        page = rendered(f"man1/{command.replace(' ', '-')}.1")
        assert set(re.findall(r"--\w[\w-]*", words)) <= set(re.findall(r"--\w[\w-]*", page))
    methods = rendered("man1/sode_rpc.1")
    assert "--base-bdev-name" in methods and "BDEV_SODE_SET_PUSHDOWN" in methods

    library = installed.prefix / "lib/libsode.so"
    pages = {}
    for name in re.findall(r" T (sode_\w+)", installed.run("nm", "--dynamic", library)):
        page = (installed.prefix / f"share/man/man3/{name}.3").read_text().split()[1]
        pages[page] = pages.get(page) or rendered(page)
        assert f"{name}(" in pages[page]
    assert "Connect to a target." in installed.run("man", "sode_connect")
    assert "--chunk N" in installed.run("man", "sode", "scan")


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("sode k", "kv"),
        ("sode --target x kv ", "compare create get range"),
        ("sode kv range tree --s", "--stats --sum"),
        ("sode scan --verbose --ch", "--chunk"),
        ("sode chain --ch", ""),
        ("sode scan ", ""),
        ("sode --target ", ""),
        ("sode doc", "doctor"),
        ("sode metrics x --l", "--listen"),
        ("sode_tgt --huge", "--huge-dir --huge-unlink --hugepages"),
        ("sode_bench z", "zcsd"),
        ("sode_bench kv --qu", "--quick"),
        ("sode_rpc bdev_sode_set_pu", "bdev_sode_set_pushdown"),
        ("sode_rpc -s x bdev_sode_create --max-", "--max-maps --max-programs"),
    ],
)
def test_completion_offers_what_the_command_takes(installed, line, offers):
    words = line.split(" ")
    script = """. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        $(complete -p $1 | grep -o ' _\\w*') $1 "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}" """
    source = installed.prefix / "share/bash-completion/completions" / words[0]
    assert installed.run("bash", "-c", script, source, *words) == f"{offers}\n"
