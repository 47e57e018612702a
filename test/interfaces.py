# SPDX-License-Identifier: BSD-3-Clause
"""What a build offers its users, as lines. A compatible change only ever adds lines."""

import argparse
import json
import os
import re
import runpy
import tempfile
from pathlib import Path

from harness import RpcError
from store_support import run

# A name that ends in an underscore is a header's own.
PUBLIC = re.compile(r"(sode|SODE|bpf)_\w*[^_]")
FLAG = re.compile(r"^ {1,8}(?:-\w, )?(--[\w-]+)(?:[ =]([A-Z<]))?", re.M)


def _children(node, kind):
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def _prints(node):
    """Each line that describes one of clang's declarations, as the arguments of a printf()."""
    name = node.get("name", "")
    for constant in _children(node, "EnumConstantDecl"):
        if PUBLIC.fullmatch(constant["name"]):
            yield f'"enum {constant["name"]} = %lld", (long long){constant["name"]}'
    if not PUBLIC.fullmatch(name):
        return
    if node["kind"] in ("FunctionDecl", "TypedefDecl"):
        kind = node["kind"].removesuffix("Decl").lower()
        yield f'"{kind} {name}: {node["type"]["qualType"]}"'
    if fields := _children(node, "FieldDecl"):
        record = f"{node['tagUsed']} {name}"
        # One that starts with its own size may grow.
        if fields[0]["name"] != "size":
            yield f'"{record}: %zu bytes", sizeof({record})'
        for field in (field for field in fields if field["name"] != "reserved"):
            line = f"{record}.{field['name']}: {field['type']['qualType']} at %zu"
            yield f'"{line}", __builtin_offsetof({record}, {field["name"]})'


def declarations(tree):
    """The C headers' functions, types, layouts and constants."""
    headers = [path for path in tree.glob("include/sode/*.h") if path.stem != "rocksdb"]
    clang = [os.environ["CLANG"], f"-I{tree}/include", *(f"--include={path}" for path in headers)]
    for name, rest in re.findall(
        r"^#define (\w+)(.*)", run(*clang, "-dM", "-E", "-xc", os.devnull), re.M
    ):
        if PUBLIC.fullmatch(name) and rest.strip() and "VERSION" not in name:
            yield f"macro {name}()" if rest.startswith("(") else f"macro {name} = {rest.strip()}"
    unit = json.loads(run(*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json", "-xc", os.devnull))
    body = "".join(
        f'printf({line}); puts("");\n' for node in unit["inner"] for line in _prints(node)
    )
    with tempfile.TemporaryDirectory() as directory:
        source, program = Path(directory, "main.c"), Path(directory, "main")
        source.write_text(f"#include <stdio.h>\nint main(void) {{ {body} }}")
        run(*clang, source, "-o", program)
        yield from run(program).splitlines()


def symbols(library, pattern="sode_|wiredtiger_"):
    """A shared library's name for itself, and its exports with their versions."""
    for soname in re.findall(r"SONAME +(\S+)", run("objdump", "--private-headers", library)):
        yield f"{library.name} soname {soname}"
    for symbol in run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split():
        if re.match(pattern, symbol):
            yield f"{library.name} exports {symbol.replace('@@', '@')}"


def flags(command, usage):
    yield command
    for flag, value in FLAG.findall(usage):
        yield f"{command} {flag}{' VALUE' if value else ''}"


def sode_commands(build):
    listing = run(build / "bin/sode", "--help").split("Options:")[0]
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?) ", listing, re.M)


def sode_flags(build):
    for command in sode_commands(build):
        yield from flags(f"sode {command}", run(build / "bin/sode", *command.split(), "--help"))


def rpc_commands(tree):
    """The rpc.py plug-in's subcommands, each with its argparse actions."""
    subparsers = argparse.ArgumentParser().add_subparsers()
    runpy.run_path(tree / "python/sode/rpc.py")["spdk_rpc_plugin_initialize"](subparsers)
    return {method: parser._actions[1:] for method, parser in subparsers.choices.items()}


def _refusal(target, method, params):
    try:
        target.call(method, **params)
    except RpcError as error:
        return str(error)
    return ""


def rpc_parameters(target, method, names):
    """What a running target requires of a call, and the type that it takes each of `names` for."""
    yield method
    for name in names:
        refusal = _refusal(target, method, {name: []})
        assert "unknown parameter" not in refusal, f"{method}: {refusal}"
        kind = re.match(rf"{name} must be (.*)", refusal)
        yield f"{method} takes {name}: {kind[1] if kind else 'JSON'}"
    required = {}
    while missing := re.fullmatch(r"(\w+) is missing", _refusal(target, method, required)):
        is_flag = "true or false" in _refusal(target, method, {missing[1]: []})
        required[missing[1]] = is_flag or "absent"
    yield f"{method} requires {' '.join(sorted(required)) or 'nothing'}"


def members(path, value):
    """Each member of a JSON value, with its type."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from members(f"{path}.{key}", member)
    elif isinstance(value, list):
        for element in value:
            yield from members(f"{path}[]", element)
    else:
        yield f"{path}: {({bool: 'boolean', str: 'string'}).get(type(value), 'number')}"


def metrics(text):
    """Each of a page's families with its type, and the labels of its samples."""
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.M):
        labels = re.search(rf"^{name}(?:_count)?{{(.*)}}", text, re.M)[1]
        yield " ".join([name, kind, *re.findall(r'(\w+)="', labels)])
