/* SPDX-License-Identifier: BSD-3-Clause */

#include "pull.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "app/sode/process.h"
#include "resubmit/pull.h"

/* The two threads take turns, and all this belongs to the one whose turn it is. */
static struct {
	struct sode_code *code;
	struct sode_puller *puller;
	struct sode_outcome outcome;
	sem_t hop_began;
	sem_t hop_ended;
} g_pull;

void
native_pull_prepare(struct sode_code *code)
{
	g_pull.code = code;
	sem_init(&g_pull.hop_began, 0, 0);
	sem_init(&g_pull.hop_ended, 0, 0);
}

static void
wait_for(sem_t *turn)
{
	while (sem_wait(turn) != 0) {
		/* A debugger has interrupted it. */
	}
}

static void
end_hop(enum sode_exit exit, uint64_t value)
{
	g_pull.outcome = (struct sode_outcome){.exit = exit, .value = value};
	sem_post(&g_pull.hop_ended);
}

uint64_t
native_pull_serve(struct sode_call *call, uint32_t number, const uint64_t args[5])
{
	struct sode_puller *puller = g_pull.puller;
	const struct sode_chain *chain = puller->chain;
	uint64_t result = puller->service.serve(&puller->service, call, number, args);
	uint8_t *destination = puller->destination;

	if (call->exit != SODE_EXIT_PAUSE) {
		return result;
	}
	/* The program's memory is not in the arena, so a read is copied from there. */
	if (destination != NULL) {
		puller->destination = chain->arena + chain->data_at;
	}
	end_hop(SODE_EXIT_PAUSE, 0);
	wait_for(&g_pull.hop_began);
	if (destination != NULL) {
		memcpy(destination, sode_chain_data(chain), chain->data_len);
	}
	call->exit = SODE_EXIT_RETURN;
	return result;
}

static void *
run_program(void *unused)
{
	struct sode_code *code = g_pull.code;
	int status;

	code->stack_top = __builtin_frame_address(0);
	status = code->library.entry(NULL);
	code->stack_top = NULL;
	end_hop(SODE_EXIT_RETURN, (uint64_t)status);
	return NULL;
}

static void
start_program(void)
{
	pthread_t thread;

	if ((errno = pthread_create(&thread, NULL, run_program, NULL)) != 0) {
		exit(cli_fail_errno("cannot start the program's thread"));
	}
	pthread_detach(thread);
}

bool
sode_code_is_optimised(const struct sode_code *code)
{
	return false;
}

void
sode_code_run_served(const struct sode_code *unused, void *arena, uint32_t size, uint32_t fuel,
		     struct sode_console *console, struct sode_service *service,
		     struct sode_outcome *outcome)
{
	struct sode_puller *puller = (struct sode_puller *)service;
	const struct sode_chain *chain = puller->chain;
	struct sode_code *code = g_pull.code;
	struct native_pen *params = &code->pens[NATIVE_SCRATCH], *memory = &code->pens[NATIVE_DATA];

	g_pull.puller = puller;
	puller->params = (uintptr_t)params->span.start;
	puller->memory = (uintptr_t)memory->span.start;
	code->hop = chain->hop - 1;
	code->console.len = 0;
	code->console.truncated = false;
	if (code->hop == 0) {
		native_pen_fill(params, sode_chain_scratch(chain), chain->pull.params_len);
		native_pen_fill(memory, sode_chain_data(chain), chain->spec.data_size);
		start_program();
	} else {
		sem_post(&g_pull.hop_began);
	}
	wait_for(&g_pull.hop_ended);
	*outcome = g_pull.outcome;
}
