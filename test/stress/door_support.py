# SPDX-License-Identifier: BSD-3-Clause
"""examples/secure.json, with keys that are made as the manual says."""

import subprocess
import sys
from pathlib import Path

from harness import ROOT, example_config, params_of

HOST = "nqn.2016-06.io.spdk:host1"


def make_keys(directory):
    """Returns the files, by the names that an address gives them."""
    subprocess.run([sys.executable, ROOT / "examples/make_keys.py", directory], check=True)
    names = {"dhchap_key": "host", "dhchap_ctrlr_key": "target", "tls_psk": "tls"}
    return {parameter: directory / f"{name}.key" for parameter, name in names.items()}


def secure_config(directory):
    """The example, changed only in where its keys are and in the size of its disk."""
    config = example_config("secure")
    params_of(config, "bdev_malloc_create")[0]["num_blocks"] = 65536
    for key in params_of(config, "keyring_file_add_key"):
        key["path"] = str(directory / Path(key["path"]).name)
    return config


def address(base, separator="=", **parameters):
    given = (f"{name}{separator}{value}" for name, value in parameters.items() if value)
    return f"{base}?{'&'.join(given)}"


def secret_of(text):
    """Enough of a key's base64 to find it in a message."""
    return text.split(":")[2][4:20]
