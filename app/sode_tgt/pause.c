/* SPDX-License-Identifier: BSD-3-Clause */

/* Tells the bdev of each subsystem's pause. SPDK has no hook, so the linker wraps the call. */

#include "app/sode_tgt/pause.h"

#include <stdatomic.h>

#include "sode_bdev/pause.h"
#include "spdk/event.h"
#include "spdk/nvmf.h"

/* Counted in looks, and not in time, so that the transport is sure to have had its turns. */
#define LOOK_US 1000
#define CALM_LOOKS 10
#define MAX_LOOKS 1000

typeof(spdk_nvmf_subsystem_pause) __wrap_spdk_nvmf_subsystem_pause,
	__real_spdk_nvmf_subsystem_pause;

static atomic_uint g_begun, g_ended;
static struct spdk_poller *g_stopper;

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
	g_ended++;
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
	g_begun++;
	rc = __real_spdk_nvmf_subsystem_pause(subsystem, nsid, paused, pausing);
	if (rc != 0) {
		sode_pause_end(pausing->pause);
		free(pausing);
		g_ended++;
	}
	return rc;
}

static int
stop_if_calm(void *unused)
{
	static unsigned int seen, calm_looks, looks;
	unsigned int ended = g_ended;

	calm_looks = ended == seen && ended == g_begun ? calm_looks + 1 : 0;
	seen = ended;
	if (calm_looks == CALM_LOOKS || ++looks == MAX_LOOKS) {
		spdk_poller_unregister(&g_stopper);
		spdk_app_stop(0);
	}
	return SPDK_POLLER_BUSY;
}

void
sode_stop_between_pauses(void)
{
	if (g_stopper == NULL &&
	    (g_stopper = SPDK_POLLER_REGISTER(stop_if_calm, NULL, LOOK_US)) == NULL) {
		spdk_app_stop(0);
	}
}
