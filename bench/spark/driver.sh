#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# driver.sh ARG...: runs driver.py in the tests' virtual environment. The build links to this file.
set -euo pipefail

root=$(realpath "$(dirname "$(realpath "$0")")/../..")
# shellcheck source=mk/common.sh
source "$root/mk/common.sh"

command -v "${JAVA_HOME:+$JAVA_HOME/bin/}java" > /dev/null ||
	die "Spark needs Java 17 or later: install default-jre-headless, or set JAVA_HOME"
venv=$("$root/mk/venv.sh" test < /dev/null)
SODE_BUILD=$(realpath "$(dirname "$0")/..") PYTHONPATH=$root:$root/python \
	exec "$venv/bin/python" -m bench.spark.driver "$@"
