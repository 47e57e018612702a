#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Makes a new directory with the three random keys that secure.json names."""

import argparse
import base64
import os
import secrets
import zlib
from pathlib import Path

PREFIXES = {"host": "DHHC-1:00", "target": "DHHC-1:00", "tls": "NVMeTLSkey-1:01"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    os.umask(0o077)
    try:
        directory.mkdir()
        for name, prefix in PREFIXES.items():
            key = secrets.token_bytes(32)
            encoded = base64.b64encode(key + zlib.crc32(key).to_bytes(4, "little")).decode()
            (directory / f"{name}.key").write_text(f"{prefix}:{encoded}:\n")
    except OSError as error:
        parser.exit(1, f"{parser.prog}: {error.filename}: {error.strerror}\n")


if __name__ == "__main__":
    main()
