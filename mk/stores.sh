#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# stores.sh rocksdb|wiredtiger: puts the store's current release in the cache, once, and prints its
# prefix. RocksDB is conda-forge's build. WiredTiger is built from its makers' source on PyPI.
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/common.sh"

declare -A versions=([rocksdb]=11.8.1 [wiredtiger]=11.3.1)
wiredtiger_sha256=95052d1b6fc06921dd617aafa1ba2a773d8dbbbf2eb74f77147290a630e598d0

store=${1:-none}
version=${versions[$store]:-}
[[ -n $version ]] || die "usage: stores.sh rocksdb|wiredtiger"
dir=$SODE_CACHE/$store-$version

get_rocksdb() {
	command -v micromamba > /dev/null || die "conda-forge's RocksDB needs micromamba in PATH"
	say "Installing conda-forge's RocksDB $version in $dir"
	logged "$dir.log" micromamba create --yes --prefix "$dir" --override-channels \
		--channel conda-forge "rocksdb=$version"
}

get_wiredtiger() {
	local work=$dir/work
	say "Building WiredTiger $version in $dir (a few minutes, once)"
	mkdir -p "$work"
	cd "$work"
	unset MAKEFLAGS MAKELEVEL
	echo "wiredtiger==$version --hash=sha256:$wiredtiger_sha256" > requirements.txt
	logged "$dir.log" /usr/bin/python3 -m venv venv
	logged "$dir.log" venv/bin/pip download --no-deps --no-binary wiredtiger -r requirements.txt
	tar -xf "wiredtiger-$version.tar.gz"
	# It is only tested, never timed, so little optimisation saves time.
	logged "$dir.log" cmake -S "wiredtiger-$version" -B build -G Ninja -DCMAKE_BUILD_TYPE=Release \
		-DCC_OPTIMIZE_LEVEL=-O1 -DENABLE_PYTHON=0 -DENABLE_STRICT=0 -DENABLE_CPPSUITE=0 \
		-DHAVE_DIAGNOSTIC=0 -DCMAKE_BUILD_WITH_INSTALL_RPATH=1 "-DCMAKE_INSTALL_RPATH=$dir/lib"
	logged "$dir.log" ninja -C build wt
	install -D -t "$dir/bin" build/wt
	install -D -m 644 -t "$dir/include" build/include/wiredtiger.h \
		"wiredtiger-$version/src/include/wiredtiger_ext.h"
	mkdir "$dir/lib"
	cp -a build/libwiredtiger.so* "$dir/lib"
	rm -rf "$work"
}

lock_cache "$store"
if [[ ! -f $dir/.built ]]; then
	rm -rf "$dir"
	case $store in
		rocksdb) get_rocksdb ;;
		wiredtiger) (get_wiredtiger) ;;
	esac
	touch "$dir/.built"
fi
echo "$dir"
