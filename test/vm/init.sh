#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The guest's first process. Its arguments are the tests, and its last line is the verdict.

/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /sys /dev /tmp /var/tmp /var/run
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/shm
chmod 1777 /tmp /var/tmp /dev/shm
ip link set lo up
# SPDK insists that OpenSSL finds a configuration.
export OPENSSL_CONF=/dev/null

# Without keys the tests would pass by skipping.
verdict=passed
if ! grep -qw ospke /proc/cpuinfo; then
	echo "the guest has no protection keys"
	verdict=failed
fi
cd /checkout || verdict=failed
for program in "$@"; do
	"/build/test/$program" || verdict=failed
done
echo "test-vm: $verdict"
reboot -f
