#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# In the guest: the walk-throughs of docs/disks.md, and then what only the kernel's NVMe/TCP driver
# can show about the proof of a disk.
set -eu

export PATH="/build/bin:$PATH" SODE_REST_AFTER_US=10 SODE_PROOF_DIR=/run/proofs
NQN=nqn.2016-06.io.spdk:sode
MOUNTED=tcp://127.0.0.1:4420
WITNESS=/build/test/client/disks/witness
TWIN=tcp://127.0.0.1:4421

# expect TEXT COMMAND...
expect() {
	text=$1
	shift
	"$@" > /run/output 2>&1 || true
	cat /run/output
	grep -qF -- "$text" /run/output || {
		echo "FAILED: expected '$text' from: $*"
		exit 1
	}
}

# Runs the commands under a heading. Each line that is shown there must be printed.
walk_through() {
	echo "== $1"
	sed -n "/^## $1\$/,/^## /p" docs/disks.md | sed -n '/^...console$/,/^```/p' > /run/shown
	sed -n 's/^\$ //p' /run/shown > /run/walk.sh
	expect "on the device" sh -e /run/walk.sh
	grep -v '^\$ \|^```\|^\.\.\.$' /run/shown | while read -r line; do
		grep -qFx -- "$line" /run/output || {
			echo "FAILED: the manual shows '$line'"
			exit 1
		}
	done
	[ ! -e /var/tmp/local.img ] && [ ! -e /var/tmp/sode.img ]
}

# start NAME PORT: exported-disk.json, on /var/tmp/NAME.img and the endpoint /var/tmp/NAME.
start() {
	sed "s|sode\.img|$1.img|; s|/var/tmp/sode0|/var/tmp/$1|; s|4420|$2|" \
		examples/exported-disk.json > "/run/$1.json"
	sode_tgt -c "/run/$1.json" -r "/run/$1.sock" > "/run/$1.log" 2>&1 &
	until [ -S "/var/tmp/$1/cntrl" ]; do
		kill -0 $!
		sleep 0.2
	done
}

# tell TARGET COMMANDS [WRAPPER...]
tell() {
	target=$1 commands=$2
	shift 2
	echo "$commands" | tr , '\n' | "$@" $WITNESS "$target" 0
}

chain_on_device() {
	echo chain >&3
	read -r answer <&4
	echo "$answer"
	[ "$answer" = "0 1 original" ]
}

mkdir -p /etc /run /mnt/sode
mkdir -m 700 "$SODE_PROOF_DIR"
[ ! -d /lib/modules ] || modprobe --all loop ext4 xfs

walk_through "A local disk"
walk_through "An exported disk"

echo "== ext4 on a partition of an exported disk"
truncate -s 64M /var/tmp/mounted.img
start mounted 4420
mounted=$!
nvme connect -t tcp -a 127.0.0.1 -s 4420 -n $NQN --reconnect-delay 1
until [ -b /dev/nvme0n1 ]; do sleep 0.2; done
addpart /dev/nvme0n1 1 2056 65536
mkfs.ext4 -q /dev/nvme0n1p1
mount /dev/nvme0n1p1 /mnt/sode
printf original > /mnt/sode/file
truncate -s 1M /mnt/sode/file /mnt/sode/hole
expect "no written block" tell $MOUNTED "prove /mnt/sode/hole"
expect "0 1 original" tell /var/tmp/mounted "open /mnt/sode/file,chain"

echo "== A client with no privileges"
chown 1000 /mnt/sode/file
expect "0 1 original" tell $MOUNTED "open /mnt/sode/file,chain" \
	setpriv --reuid 1000 --regid 1000 --clear-groups env -u SODE_PROOF_DIR

echo "== A copy of the disk, in a target with the same identifiers"
sync
cp /var/tmp/mounted.img /var/tmp/twin.img
start twin 4421
twin=$!
expect "the kernel reads from another target" tell $TWIN "prove /mnt/sode/file"
kill $twin
wait $twin

echo "== The target restarts under the mount and a client"
mkfifo /run/commands /run/answers
$WITNESS $MOUNTED 600000 < /run/commands > /run/answers &
client=$!
exec 3> /run/commands 4< /run/answers
echo "open /mnt/sode/file" >&3
read -r answer <&4
chain_on_device
kill $mounted
wait $mounted
start mounted 4420 3>&- 4<&-
mounted=$!
tries=0
until chain_on_device; do
	[ "$answer" = "0 0 original" ] && [ $((tries += 1)) -lt 100 ] || exit 1
	sleep 1
done
exec 3>&-
wait $client

umount /mnt/sode
nvme disconnect -n $NQN
kill $mounted
wait $mounted
echo "disks: passed"
