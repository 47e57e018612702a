# SPDX-License-Identifier: BSD-3-Clause
"""Runs blocks of the manual in one shell, in what looks like a built checkout."""

import contextlib
import json
import os
import re
import signal
import subprocess

from harness import BUILD, PATIENCE, ROOT, last_cpu_mask, params_of, reserve_port, with_small_pool

PRELUDE = """
set -o pipefail
trap 'failed=1' ERR
trap 'kill $(jobs -p) 2> /dev/null; wait' EXIT
await_target() {
    until grep -qs 'sode_tgt is ready' "$1"; do
        kill -0 $! || { cat "$1"; return 1; }
        sleep 0.02
    done
}
"""
# What differs between runs, machines or compilers.
UNSTEADY = r"0x[0-9a-f]{6,}|\d+\.\d+(?= ?(?:[mu]s|%))|(?<=fuel )\d+"
# What the linker says when a page's program meets a sanitized libsode.
ASAN_WARNING = r"(?m)^.*/libasan\.so.*: warning: .*\n"
NUMBER = r"\d+(?:\.\d+)?"
# What would change the machine, or reach a server that the page did not start.
OUTSIDE = (
    r"^\s*(sudo|make|apt|pip|systemctl)\b|(?<![\w/])/(run|etc|mnt|var/lib)/"
    r"|(tcp|https?)://(?!127\.0\.0\.1:442[0-3]\b)"
)


def shows(shown, printed, varies=None):
    """Whether a page shows what was printed. A line of `...` stands for any lines."""
    loose = NUMBER if varies == "numbers" else UNSTEADY
    pattern = re.escape(re.sub(loose, "N", shown)).replace(re.escape("...\n"), r"(.*\n)*")
    return varies == "all" or re.fullmatch(pattern, re.sub(loose, "N", printed)) is not None


class PageShell:
    """Its /var/tmp and its ports are private, in the commands and in the example configs."""

    def __init__(self, directory, paths=None):
        """`paths` has further paths of the pages, and what stands in for each."""
        self.directory, self.cwd = directory, directory / "checkout"
        self.private = (paths or {}) | {"/var/tmp/": f"{directory}/"}
        self.private |= {str(port): str(reserve_port(self)) for port in range(4420, 4424)}
        (self.cwd / "examples").mkdir(parents=True)
        (self.cwd / "build").symlink_to(BUILD)
        for name in ("bpf", "include", "profiles", "python"):
            (self.cwd / name).symlink_to(ROOT / name)
        for path in (ROOT / "examples").iterdir():
            copy = self.cwd / "examples" / path.name
            if path.suffix == ".json":
                config = json.loads(self._localise(path.read_text()))
                # Clearing and formatting a RAM disk take most of the time. Pages show zones' sizes.
                if path.stem != "zoned":
                    for disk in params_of(config, "bdev_malloc_create"):
                        disk["num_blocks"] //= 8
                copy.write_text(json.dumps(with_small_pool(config)))
            else:
                copy.symlink_to(path)

    def _localise(self, text):
        public = "|".join(rf"\b{key}\b" if key.isdigit() else key for key in self.private)
        return re.sub(public, lambda match: self.private[match[0]], text)

    def _script(self, number, command):
        # A benchmark needs the whole machine for minutes. test/bench runs each suite.
        command = re.sub(r"(sudo )?(build/bin/)?sode_bench ", "sode_bench --dry-run ", command)
        acts = re.sub(r"^sode_bench --dry-run .*", "", command, flags=re.M)
        acts = re.sub("|".join(key for key in self.private if not key.isdigit()), "", acts)
        assert not re.search(OUTSIDE, acts, re.M), f"mark this as not run: {command}"
        out = self.directory / f"out{number}"
        command = self._localise(command).replace("clang-19", os.environ["CLANG"])
        # A reader waits for a target to say that it is ready.
        start = rf"\1 -m '{last_cpu_mask()}' &> {out}.log & await_target {out}.log"
        command = re.sub(r"^(.*\bsode_tgt .*) &$", start, command, flags=re.M)
        return f"failed=0\n{{ {command}\n}} &> {out}\necho $failed > {out}.failed\n"

    def run(self, commands):
        """For each command or list of them: whether any part failed, and all that it printed."""
        script = self.directory / "script"
        script.write_text(PRELUDE + "".join(self._script(*each) for each in enumerate(commands)))
        env = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
        env |= {"TMPDIR": str(self.directory), "PYTHONPATH": ""}
        shell = subprocess.Popen(
            ["bash", script], cwd=self.cwd, env=env, stdin=subprocess.DEVNULL, process_group=0
        )
        try:
            shell.wait(2 * PATIENCE)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
        for number in range(len(commands)):
            printed = (self.directory / f"out{number}").read_text(errors="replace")
            printed = re.sub(ASAN_WARNING, "", printed)
            for public, private in self.private.items():
                printed = re.sub(rf"(?<!\d){re.escape(private)}(?!\d)", public, printed)
            yield (self.directory / f"out{number}.failed").read_text() != "0\n", printed

    def check(self, blocks):
        """Each of their commands must succeed, or fail if so marked, and print what is shown."""
        todo = [(block, *step) for block in blocks for step in block.steps()]
        results = self.run([command for _, command, _ in todo])
        for (block, command, shown), (failed, printed) in zip(todo, results, strict=True):
            story = f"{block.place}\n$ {command}\n{printed}"
            assert failed == ("fails" in block.markers), story
            assert shown is None or shows(shown, printed, block.markers.get("varies")), story
