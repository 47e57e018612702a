/* SPDX-License-Identifier: BSD-3-Clause */

/* Tells the bdev of each subsystem's pause. SPDK has no hook, so the linker wraps the call. */

#include "sode_bdev/pause.h"

#include "spdk/nvmf.h"

typeof(spdk_nvmf_subsystem_pause) __wrap_spdk_nvmf_subsystem_pause,
	__real_spdk_nvmf_subsystem_pause;

struct pausing {
	struct sode_pause *pause;
	spdk_nvmf_subsystem_state_change_done done;
	void *arg;
};

static void
paused(struct spdk_nvmf_subsystem *subsystem, void *arg, int status)
{
	struct pausing pausing = *(struct pausing *)arg;

	free(arg);
	sode_pause_end(pausing.pause);
	if (pausing.done != NULL) {
		pausing.done(subsystem, pausing.arg, status);
	}
}

int
__wrap_spdk_nvmf_subsystem_pause(struct spdk_nvmf_subsystem *subsystem, uint32_t nsid,
				 spdk_nvmf_subsystem_state_change_done done, void *arg)
{
	struct pausing *pausing = malloc(sizeof(*pausing));
	int rc;

	if (pausing == NULL) {
		return -ENOMEM;
	}
	/* With no namespace named, it waits for no I/O. */
	*pausing = (struct pausing){nsid != 0 ? sode_pause_begin(subsystem) : NULL, done, arg};
	rc = __real_spdk_nvmf_subsystem_pause(subsystem, nsid, paused, pausing);
	if (rc != 0) {
		sode_pause_end(pausing->pause);
		free(pausing);
	}
	return rc;
}
