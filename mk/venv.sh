#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# venv.sh NAME: prints the directory of a virtual environment that has mk/NAME-requirements.txt,
# after making it if the cache lacks it. It also sees Debian's Python packages, pytest among them.
set -euo pipefail
# shellcheck source=mk/common.sh
source "$(dirname "$0")/common.sh"

requirements=$(dirname "$0")/$1-requirements.txt
[[ -f $requirements ]] || die "$requirements does not exist"
pins=$(grep -v '^#' "$requirements")
venv=$SODE_CACHE/venv-$1-$(sha256sum <<< "$pins $(/usr/bin/python3 --version)" | cut -c 1-12)

lock_cache "venv-$1"
if [[ ! -f $venv/.installed ]]; then
	say "Installing $(xargs <<< "$pins") in $venv"
	log=$SODE_CACHE/venv-$1.log
	logged "$log" /usr/bin/python3 -m venv --clear --system-site-packages "$venv"
	# PySpark comes as source, with 450 MB of jars that pip would compress again and keep twice.
	logged "$log" "$venv/bin/pip" install --ignore-installed --no-cache-dir --no-compile \
		--use-pep517 --config-settings=--build-option=--compression=stored \
		--requirement "$requirements"
	touch "$venv/.installed"
fi
echo "$venv"
