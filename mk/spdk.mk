# SPDX-License-Identifier: BSD-3-Clause
# How to compile and link against SPDK. It is linked statically, so the results run anywhere.

spdk_pkg = $(shell PKG_CONFIG_PATH=$(SPDK_PREFIX)/lib/pkgconfig pkg-config $(1))

SPDK_CFLAGS := -isystem $(SPDK_PREFIX)/include

# spdk_syslibs.pc names libvfio-user but not its folder.
SPDK_SYSLIBS := -L$(SPDK_PREFIX)/libvfio-user/usr/local/lib $(call spdk_pkg,--libs spdk_syslibs)

# Whole archives, since SPDK's modules and DPDK's drivers register themselves in constructors.
spdk_libs = -Wl,--whole-archive,-Bstatic $(call spdk_pkg,--libs $(1) spdk_env_dpdk) \
	-Wl,--no-whole-archive,-Bdynamic $(SPDK_SYSLIBS)

SPDK_CLIENT_LIBS := $(call spdk_libs,spdk_nvme spdk_blob spdk_thread spdk_sock_posix)
SPDK_TARGET_LIBS := $(call spdk_libs,spdk_event spdk_event_nvmf spdk_bdev_modules \
	spdk_sock_modules spdk_keyring_modules spdk_scheduler_modules)
