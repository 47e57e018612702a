#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# install.sh BUILD SPDK_DIR BENCH_FILE...: copies a build under DESTDIR and PREFIX.
# Each BENCH_FILE is relative to BUILD. docs/installing.md describes the tree.
set -euo pipefail
# shellcheck source=mk/prefix.sh
source "$(dirname "$0")/prefix.sh"

build=$1 spdk=$2 bench_files=("${@:3}")
rpc=$spdk/scripts/rpc.py
version=$(< VERSION)
installed=("$manifest")
umask 022

# put MODE DIR FILE...
put() {
	local mode=$1 dir=$2
	shift 2
	install -D -m "$mode" -t "$tree/$dir" -- "$@"
	set -- "${@##*/}"
	installed+=("${@/#/$dir/}")
}

# put_as MODE PATH FILE
put_as() {
	install -D -m "$1" -T -- "$3" "$tree/$2"
	installed+=("$2")
}

# put_link PATH TARGET
put_link() {
	ln -sfT -- "$2" "$tree/$1"
	installed+=("$1")
}

put_programs() {
	put 755 bin "$build"/bin/{sode,sode_tgt,sode_native}
	put 644 share/sode/bpf bpf/*.{bpf.c,h} "$build"/bpf/*.o
	put 644 share/sode/profiles profiles/*.json
}

put_libraries() {
	put 644 include/sode include/sode/*.h
	put_as 755 "lib/libsode.so.$version" "$build/lib/libsode.so.0"
	put_link lib/libsode.so.0 "libsode.so.$version"
	put_link lib/libsode.so libsode.so.0
	put 755 lib "$build"/lib/libsode_{rocksdb,rocksdb_preload,wiredtiger}.so
	put 644 lib "$build"/lib/libsode{,_bdev}.a
	put 644 lib/pkgconfig "$build"/packaging/*.pc
	put 644 lib/cmake/sode "$build"/packaging/*.cmake
}

# It finds its files as it does in a build, so it has a directory of that shape.
put_benchmark() {
	put 755 lib/sode/bin "$build/bin/sode_bench"
	put 755 lib/sode/bench "$build"/bench/sode_{hog,rocksdb_worker}
	for file in "${bench_files[@]}" bench/dispatch/heavy_get.o examples/list_sum.o; do
		put_as 644 "lib/sode/$file" "$build/$file"
	done
	put_link lib/sode/bin/sode_tgt ../../../bin/sode_tgt
	put_link lib/sode/bpf ../../share/sode/bpf
	put_link bin/sode_bench ../lib/sode/bin/sode_bench
}

# rpc.py looks for modules in ../python.
put_rpc() {
	put 644 share/sode/python/sode python/sode/rpc.py
	put_as 644 share/sode/python/sode/__init__.py /dev/null
	if [[ ! -f $rpc ]]; then
		say "Leaving out sode_rpc, since $spdk has no scripts/rpc.py"
		return
	fi
	put 755 bin packaging/sode_rpc
	put 755 share/sode/scripts "$rpc"
	for package in spdk spdk/cli spdk/rpc; do
		put 644 "share/sode/python/$package" "$spdk/python/$package"/*.py
	done
}

put_service() {
	local unit bin=${PREFIX%/}/bin
	unit=$(< packaging/sode.service.in)
	[[ -f $rpc ]] || unit=${unit/ExecStartPost/# ExecStartPost}
	put_as 644 lib/systemd/system/sode.service <(echo "${unit//@BIN@/"${bin//%/%%}"}")
	put_as 644 lib/sysusers.d/sode.conf packaging/sode.sysusers
}

put_examples() {
	for file in examples/{,*/}{*.c,*.h,*.json,*.py,Makefile,CMakeLists.txt}; do
		[[ ! -f $file ]] || put_as "$([[ -x $file ]] && echo 755 || echo 644)" "share/sode/$file" "$file"
	done
	put 644 share/sode/examples "$build"/examples/*.o
}

put_licences() {
	put 644 share/doc/sode LICENSE debian/copyright
	for file in "$build"/licences/*/*; do
		put_as 644 "share/doc/sode/${file#"$build"/}" "$file"
	done
}

put_manual() {
	put 644 share/man/man1 "$build"/man/man1/*
	put 644 share/man/man3 "$build"/man/man3/*
	put_as 644 share/bash-completion/completions/sode packaging/completion.bash
	for program in sode_tgt sode_bench sode_rpc; do
		put_link "share/bash-completion/completions/$program" sode
	done
	put 644 share/doc/sode ./*.md
	put 644 share/doc/sode/docs docs/*.md
	# For the manual's links.
	put_link share/doc/sode/include ../../../include
	for dir in bpf examples profiles; do
		put_link "share/doc/sode/$dir" "../../sode/$dir"
	done
}

mkdir -p -- "$tree/${manifest%/*}" || die "cannot write in $tree: use sudo, or another PREFIX"
put_programs
put_libraries
put_benchmark
put_rpc
put_service
put_examples
put_licences
put_manual

list=$(printf '%s\n' "${installed[@]}" | sort)
if [[ -f $tree/$manifest ]]; then
	comm -13 <(echo "$list") <(sort "$tree/$manifest") | remove_files
fi
echo "$list" > "$tree/$manifest"
say "Installed SODE $version in $tree"
