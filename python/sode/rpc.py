# SPDX-License-Identifier: BSD-3-Clause
"""A plug-in for SPDK's rpc.py: `rpc.py --plugin sode.rpc bdev_sode_get_stats`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

PLACEMENT_HELP = "auto, device, host, idle or a registered policy"
PROFILE_HELP = "a JSON file that describes a device to emulate (default: none)"
ALLOWED_HELP = "all, none, or the hashes that `sode verify --hash` prints"


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    for key in keys:
        if keys.count(key) > 1:
            raise ValueError(f"{key} is given twice")
    return dict(pairs)


def profile_file(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes(), object_pairs_hook=unique_keys)
    except (OSError, ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"{path}: {error}") from error


def on_or_off(text: str) -> bool:
    if text not in ("on", "off"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither on nor off")
    return text == "on"


class Command:
    """An rpc.py subcommand whose arguments are the parameters of the RPC of the same name."""

    def __init__(
        self, subparsers: argparse._SubParsersAction[Any], method: str, summary: str
    ) -> None:
        self.method = method
        self.params: list[str] = []
        self.parser = subparsers.add_parser(method, help=summary, description=summary)
        self.parser.set_defaults(func=self.call)

    def add(self, *flags: str, **options: Any) -> None:
        self.params.append(self.parser.add_argument(*flags, **options).dest)

    def call(self, args: argparse.Namespace) -> None:
        values = {name: getattr(args, name) for name in self.params}
        result = args.client.call(
            self.method, {name: value for name, value in values.items() if value is not None}
        )
        if isinstance(result, str):
            print(result)
        elif result is not True:
            print(json.dumps(result, indent=2))


def spdk_rpc_plugin_initialize(subparsers: argparse._SubParsersAction[Any]) -> None:
    command = Command(subparsers, "bdev_sode_create", "Add a computational bdev over a base bdev")
    command.add("-b", "--base-bdev-name", required=True, help="the bdev that holds the data")
    command.add("-n", "--name", required=True, help="the new bdev's name")
    command.add("-u", "--uuid", help="its UUID (default: derived from the base's)")
    command.add("-m", "--cpumask", help="the reactors that run tasks (default: each its own)")
    command.add("-p", "--placement", help=f"{PLACEMENT_HELP} (default: auto)")
    command.add("--pushdown", type=on_or_off, help="on or off (default: on)")
    command.add("--protection-keys", help="auto, on or off (default: auto)")
    command.add("--compiler", help="auto, jit or interpreter (default: auto)")
    command.add("--lease-ms", type=int, help="how long a lease lasts (default: 5000)")
    command.add("--max-programs", type=int, help="programs to cache (default: 64)")
    command.add("--max-maps", type=int, help="extent maps to cache (default: 4096)")
    command.add("--reactor-fuel", type=int, help="a hop's most on a reactor (default: 131072)")
    command.add("--reset-zones", action="store_const", const=True, help="empty every zone")
    command.add("--allowed-programs", nargs="+", help=f"{ALLOWED_HELP} (default: all)")
    command.add("--profile", type=profile_file, help=PROFILE_HELP)

    command = Command(subparsers, "bdev_sode_delete", "Delete a computational bdev")
    command.add("name", help="the bdev")

    command = Command(subparsers, "bdev_sode_set_placement", "Set where hops run by default")
    command.add("name", help="the bdev")
    command.add("placement", help=PLACEMENT_HELP)

    command = Command(subparsers, "bdev_sode_set_pushdown", "Turn pushdown off, or on again")
    command.add("name", help="the bdev")
    command.add("pushdown", type=on_or_off, help="on or off")

    command = Command(subparsers, "bdev_sode_set_profile", "Emulate a device, or stop emulating")
    command.add("name", help="the bdev")
    command.add("profile", nargs="?", type=profile_file, help=PROFILE_HELP)

    command = Command(subparsers, "bdev_sode_set_allowed_programs", "Set which programs may run")
    command.add("name", help="the bdev")
    command.add("allowed_programs", nargs="+", help=ALLOWED_HELP)

    command = Command(subparsers, "bdev_sode_get_stats", "Show computational bdevs' counters")
    command.add("-b", "--name", help="one bdev (default: all)")

    command = Command(subparsers, "bdev_sode_file_create", "Add a read-only bdev over a file")
    command.add("filename", help="a file of any length, or a block device")
    command.add("name", help="the new bdev's name")
    command.add("--direct", action="store_const", const=True, help="read it with O_DIRECT")

    command = Command(subparsers, "bdev_sode_file_delete", "Delete a read-only file bdev")
    command.add("name", help="the bdev")

    Command(subparsers, "sode_get_memory", "Show what the target has allocated")
