# SPDX-License-Identifier: BSD-3-Clause
"""pip installs the package, which then runs docs/python.md with the checkout out of reach."""

import os
import shlex
import shutil
import sys
import venv

from harness import BUILD, ROOT
from install_support import (
    CONFIG,
    CONFIGURE_OPTIONS,
    SPDK,
    VERSION,
    Installation,
    files_under,
    snapshot,
)
from pages import blocks
from store_support import run

# pip builds with this environment's setuptools, and so needs no index.
OFFLINE = ["--no-index", "--no-build-isolation", "--no-cache-dir"]


def pip(*args, **variables):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(sys.executable, "-m", "pip", *args, *OFFLINE, env=env | variables)


def install(requirement, directory, **variables):
    """Into a new virtual environment that has nothing else."""
    prefix = directory / "a venv"
    venv.create(prefix, symlinks=True)
    pip("install", "--prefix", prefix, requirement, **variables)
    installation = Installation(prefix, directory)
    installation.env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "")
    return installation


def check_the_manuals_examples(installation):
    (installation.cwd / "examples").mkdir()
    shutil.copy(ROOT / "examples/list_sum.bpf.c", installation.cwd / "examples")
    examples = [block for block in blocks("docs/python.md") if "run by" in block.markers]
    interpreters = {"python": ["python", "-W", "error", "-c"], "sh": ["sh", "-ec"]}
    outputs = [installation.run(*interpreters[block.language], block.text) for block in examples]
    assert "hop limit of 2" in outputs[-1]


def test_a_wheel_runs_a_chain_a_scan_and_the_plug_in(tmp_path, target):
    pip("wheel", "--no-deps", "-w", tmp_path, ROOT, SODE_BUILD=os.path.relpath(BUILD, ROOT))
    (wheel,) = tmp_path.glob(f"sode-{VERSION}-py3-none-linux_*.whl")
    installation = install(wheel, tmp_path)
    check_the_manuals_examples(installation)
    (package,) = installation.prefix.glob("lib/*/site-packages/sode")
    sources = {name for name in files_under(ROOT / "python/sode") if not name.endswith(".pyc")}
    assert "py.typed" in sources <= files_under(package)
    assert list(package.glob("_native/licences/ubpf/LICENSE*"))

    rpc = ["python", "-B", SPDK / "scripts/rpc.py", "--plugin", "sode.rpc", "-s", target.socket]
    installation.run(*rpc, "bdev_sode_set_placement", "Sode0", "idle", keep=SPDK)
    assert target.stats()["placement"] == "idle"


def test_a_local_git_url_runs_a_chain_and_a_scan(tmp_path):
    url = snapshot(tmp_path / "origin.git")
    options = {"SODE_CONFIGURE": shlex.join(CONFIGURE_OPTIONS), "SODE_CACHE": CONFIG["SODE_CACHE"]}
    check_the_manuals_examples(install(f"git+{url}", tmp_path, SODE_BUILD="", **options))
