# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Shared by configure and the scripts that get dependencies.

# Everything fetched or built from third-party source lives here, shared by all checkouts.
SODE_CACHE=${SODE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sode}

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# Holds a lock in the cache until the script ends, so that two checkouts never build one thing.
lock_cache() {
	mkdir -p "$SODE_CACHE"
	exec 9> "$SODE_CACHE/$1.lock"
	flock 9
}

# logged LOG COMMAND...: runs a long command quietly, with a sign of life every 20 seconds.
logged() {
	local log=$1 start=$SECONDS next=20 pid
	shift
	"$@" >> "$log" 2>&1 &
	pid=$!
	while kill -0 "$pid" 2> /dev/null; do
		sleep 0.2
		if ((SECONDS - start >= next)); then
			printf '    %4d s  %.70s\n' "$next" "$(tail -n 1 "$log")" >&2
			next=$((next + 20))
		fi
	done
	if ! wait "$pid"; then
		tail -n 30 "$log" >&2
		die "'$*' failed; the whole output is in $log"
	fi
}
