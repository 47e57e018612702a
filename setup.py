# SPDX-License-Identifier: BSD-3-Clause
"""Has make build the package's native parts. All else is in pyproject.toml."""

import os
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

BUILD = Path(os.environ.get("SODE_BUILD") or "build")
# By default setuptools would take make's build/lib for its own, and leave files in python/.
SCRATCH = BUILD / "setuptools"


class BuildWithNativeParts(build_py):
    def run(self) -> None:
        # pip hides the system's Python packages through these, but SPDK's build needs some.
        hidden = ("PYTHONPATH", "PYTHONNOUSERSITE", "MAKEFLAGS")
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        if not (BUILD / "config.mk").exists():
            options = shlex.split(os.environ.get("SODE_CONFIGURE", ""))
            configure = ["./configure", f"--build-dir={BUILD}", *options]
            subprocess.check_call(configure, env=environment)
        package = Path(self.build_lib, "sode")
        shutil.rmtree(package, ignore_errors=True)
        # An editable install uses the build where it is.
        goal = "python" if self.editable_mode else "python-bundle"
        command = ["make", goal, f"BUILD={BUILD}", f"BUNDLE={package / '_native'}"]
        subprocess.check_call(command, env=environment)
        super().run()


SCRATCH.mkdir(parents=True, exist_ok=True)
setup(
    cmdclass={"build_py": BuildWithNativeParts},
    options={
        "build": {"build_base": str(SCRATCH)},
        "egg_info": {"egg_base": str(SCRATCH)},
        "bdist_wheel": {"plat_name": sysconfig.get_platform()},
    },
)
