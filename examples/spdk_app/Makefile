# SPDX-License-Identifier: BSD-3-Clause
# make SPDK_DIR=DIR links an installed SODE's bdev with the SPDK source tree that is built in DIR.

ifndef SPDK_DIR
$(error set SPDK_DIR to a built SPDK tree)
endif

spdk = $(shell PKG_CONFIG_PATH=$(SPDK_DIR)/build/lib/pkgconfig pkg-config $(1))
MODULES := spdk_event spdk_event_nvmf spdk_bdev_modules spdk_sock_modules spdk_env_dpdk

# SODE comes first, as it uses SPDK. SPDK's modules register themselves, so all of each is linked.
my_tgt: main.c ../crc32_helper.c
	$(CC) $(CFLAGS) -o $@ $^ -I$(SPDK_DIR)/build/include \
		$(shell pkg-config --cflags --libs sode_bdev) \
		-Wl,--whole-archive,-Bstatic $(call spdk,--libs $(MODULES)) \
		-Wl,--no-whole-archive,-Bdynamic \
		-L$(SPDK_DIR)/build/libvfio-user/usr/local/lib $(call spdk,--libs spdk_syslibs)
