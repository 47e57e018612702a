#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# tidy.sh STAMP SOURCE FLAG...: runs clang-tidy on SOURCE, and lists what it reads in STAMP's .d file.
#
# The cache remembers each pass by a digest of all that the verdict depends on: the tool, its
# settings, the flags and every file that is read. So a fresh clone checks only what is new.
set -euo pipefail
# shellcheck source=mk/common.sh
source "${0%/*}/common.sh"

stamp=$1 source=$2
shift 2
depends=${stamp%.ok}.d

"$CLANG" "$@" -w -M -MP -MT "$stamp" -MF "$depends" "$source"
mapfile -t headers < <(sed -n 's/:$//p' "$depends")
digest=$({
	# A path into the build is the same input wherever the build is.
	printf '%s\n' "$source" "$@" | sed -E "s#(^|\")$BUILD/#\1BUILD/#"
	stat --dereference --format '%s %Y' "$(command -v clang-tidy-19)"
	cat "$0" .clang-tidy "$source" "${headers[@]}"
} | b2sum --length 128)
passed=$SODE_CACHE/tidy/${digest%% *}

if [[ ! -f $passed ]]; then
	# The analyser stops at this many steps in a function. Its default would triple the time.
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 clang-tidy-19 --quiet --config-file=.clang-tidy "$source" \
		-- "$@" -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=20000
	install -D -m 644 /dev/null "$passed"
fi
touch "$stamp"
