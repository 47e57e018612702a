#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# demo.sh [BUILD]: looks up keys on a real target, as plain reads and as chains.
set -euo pipefail
examples=$(dirname "$(readlink -f "$0")")
bin=${1:-$examples/../build}/bin

# Not in TMPDIR, which may be too long for a socket's path.
dir=$(mktemp -d /tmp/sode-demo.XXXXXX)
target=''
clean_up() {
	if [[ -n $target ]] && kill "$target" 2> /dev/null; then
		wait "$target" || true
	fi
	rm -rf "$dir"
}
trap clean_up EXIT
# Bash would ignore a Ctrl-C that its command missed, as one that is just starting can.
trap 'trap - INT; kill -INT $$' INT

sode() {
	printf '\n$ sode %s\n' "$*"
	"$bin/sode" "$@"
}

# Moves ram.json's listeners out of the way of any other target, and picks a CPU.
settings=$(
	python3 - "$examples/ram.json" "$dir" << 'END'
import json, os, socket, sys

with open(sys.argv[1]) as file, socket.socket() as probe:
    config = json.load(file)
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
for call in (call for subsystem in config["subsystems"] for call in subsystem["config"]):
    if address := call.get("params", {}).get("listen_address"):
        tcp = address["trtype"].upper() == "TCP"
        address.update({"trsvcid": str(port)} if tcp else {"traddr": f"{sys.argv[2]}/vfio"})
with open(f"{sys.argv[2]}/ram.json", "w") as file:
    json.dump(config, file)
print(port, max(cpu for cpu in os.sched_getaffinity(0) if cpu < 128))
END
)
read -r port cpu <<< "$settings"

echo "Starting sode_tgt on CPU $cpu, with the settings of examples/ram.json"
setpriv --pdeathsig TERM "$bin/sode_tgt" -c "$dir/ram.json" \
	-r "$dir/rpc.sock" -m "[$cpu]" --num-trace-entries=0 &> "$dir/log" &
target=$!

# The target answers its first RPC once it has carried out the config.
serving() {
	python3 - "$dir/rpc.sock" 2> /dev/null << 'END'
import socket, sys

with socket.socket(socket.AF_UNIX) as link:
    link.settimeout(60)
    link.connect(sys.argv[1])
    link.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "spdk_get_version"}')
    sys.exit(not link.recv(1024))
END
}
until serving; do
	if ((SECONDS > 60)) || ! kill -0 "$target" 2> /dev/null; then
		cat "$dir/log" >&2
		echo "error: the target did not start" >&2
		exit 1
	fi
	sleep 0.1
done

vfio=$dir/vfio tcp=tcp://127.0.0.1:$port
sode --target "$vfio" format
sode --target "$vfio" kv create tree --depth 4
sode --target "$vfio" kv range tree 1000 1002

printf '\nOver vfio-user, which stands in for PCIe:'
sode --target "$vfio" kv compare tree
printf '\nOver NVMe/TCP, on loopback:'
sode --target "$tcp" kv compare tree
