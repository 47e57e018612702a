/* SPDX-License-Identifier: BSD-3-Clause */

/* What sode_tgt learns from its JSON config, and prepares for it, before SPDK applies it. */

#ifndef SODE_TGT_CONFIG_H
#define SODE_TGT_CONFIG_H

#include <stddef.h>
#include <stdint.h>

struct json_object;
struct sode_config;

/* Reads and checks the file. A failure sets the thread's message. */
int sode_config_load(const char *path, struct sode_config **config);

/* Also removes the endpoint directories that were created. NULL is allowed. */
void sode_config_free(struct sode_config *config);

/* The JSON for SPDK. */
const char *sode_config_text(struct sode_config *config);

/* An array of every subsystem's calls. */
struct json_object *sode_config_calls(const struct sode_config *config);

/* The memory that its RAM disks take. */
uint64_t sode_config_ram_mib(const struct sode_config *config);

/* Creates missing vfio-user directories, and clears sockets that a dead target left in them. */
int sode_config_prepare_endpoints(struct sode_config *config);

#endif
