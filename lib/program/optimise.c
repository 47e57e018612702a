/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Has hot code compiled by the optimiser's process, and swaps the result in. One thread does so for
 * one program at a time, and exists only while some are waiting. uBPF's code stays until the code
 * is freed, so a run that has begun in it is not disturbed.
 */

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "program/code.h"
#include "program/optimiser/protocol.h"
#include "program/tool.h"
#include "util/error.h"
#include "util/monotonic.h"
#include "util/thread.h"

#define ADDRESS(function) (void *)(function)

#define OLDEST_EVERY 4

extern const char sode_optimiser_start[], sode_optimiser_end[];

static struct {
	pthread_mutex_t lock;
	pthread_cond_t finished;
	/* The newest is first. */
	LIST_HEAD(, sode_code) waiting;
	uint32_t turns;
	bool has_thread;
} g_queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER};

static void
lock_queue(void)
{
	pthread_mutex_lock(&g_queue.lock);
}

static void
unlock_queue(void)
{
	pthread_mutex_unlock(&g_queue.lock);
}

/* A child has neither the optimiser's thread nor those that were waiting for it. */
static void
forget_threads(void)
{
	g_queue.has_thread = false;
	pthread_cond_init(&g_queue.finished, NULL);
	unlock_queue();
}

static __attribute__((constructor)) void
watch_forks(void)
{
	pthread_atfork(lock_queue, unlock_queue, forget_threads);
}

bool
sode_has_optimiser(void)
{
	return (uintptr_t)sode_optimiser_end > (uintptr_t)sode_optimiser_start;
}

static size_t
receive(struct sode_tool *tool, void *bytes, size_t size)
{
	size_t len = 0, got = 1;

	while (got > 0 && len < size) {
		got = sode_tool_receive(tool, (char *)bytes + len, size - len);
		len += got;
	}
	return len;
}

/* The optimiser has begun with these bytes in place of a reply. */
static int
explain(struct sode_tool *tool, const void *start, size_t len)
{
	char text[200] = "";

	memcpy(text, start, len);
	receive(tool, text + len, sizeof(text) - 1 - len);
	text[strcspn(text, "\n")] = '\0';
	if (text[0] == '\0' || strstr(text, "out of memory") != NULL ||
	    strstr(text, "bad_alloc") != NULL) {
		return sode_fail(-E2BIG,
				 "the optimiser was killed, or passed its limits of %d s of CPU, "
				 "%d s in all and %d MiB",
				 SODE_OPTIMISER_CPU_SECONDS, SODE_TOOL_SECONDS, SODE_OPTIMISER_MIB);
	}
	return sode_fail(-ENOEXEC, "the optimiser failed: %s", text);
}

/* The memory is never both writable and executable. */
static int
install(struct sode_code *code, struct sode_tool *tool, const struct sode_optimiser_reply *reply)
{
	void *const imports[] = {SODE_IMPORTS(ADDRESS)};
	char *memory =
		mmap(NULL, reply->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED) {
		return sode_fail_nomem();
	}
	code->optimisation.machine_code = memory;
	code->optimisation.size = reply->size;
	if (receive(tool, memory, reply->size) != reply->size) {
		return explain(tool, "", 0);
	}
	memcpy(memory, imports, sizeof(imports));
	if (mprotect(memory, reply->size, PROT_READ | PROT_EXEC) != 0) {
		return sode_fail(-ENOMEM, "cannot make the optimised code executable: %m");
	}
	code->optimisation.unchecked_loops = reply->unchecked_loops;
	code->native = (sode_native_fn)(memory + reply->entry);
	return 0;
}

static int
compile(struct sode_code *code)
{
	const struct sode_optimiser_request request = {code->report.confined_count,
						       code->layout.prefix_size};
	struct sode_tool tool = {
		.name = "sode_optimiser",
		.image = sode_optimiser_start,
		.image_end = sode_optimiser_end,
		.stop = &code->optimisation.abandoned,
	};
	struct sode_optimiser_reply reply;
	int rc = sode_tool_start(&tool);
	size_t len;

	if (rc != 0) {
		return sode_fail(-ENOMEM, "cannot start the optimiser: %s", strerrordesc_np(-rc));
	}
	if (sode_tool_send(&tool, &request, sizeof(request))) {
		sode_tool_send(&tool, code->confined, request.count * sizeof(*code->confined));
	}
	len = receive(&tool, &reply, sizeof(reply));
	if (len == sizeof(reply) && reply.magic == SODE_OPTIMISER_MAGIC &&
	    reply.entry < reply.size && reply.size <= SODE_MAX_MACHINE_CODE) {
		rc = install(code, &tool, &reply);
	} else {
		rc = explain(&tool, &reply, len);
	}
	sode_tool_finish(&tool);
	return rc;
}

/* Under the lock. */
static void
conclude(struct sode_optimisation *optimisation, int rc)
{
	if (rc != 0) {
		snprintf(optimisation->message, sizeof(optimisation->message), "%.255s",
			 sode_last_error());
	}
	optimisation->error = rc;
	optimisation->state = rc == 0 ? SODE_OPTIMISATION_DONE : SODE_OPTIMISATION_FAILED;
	pthread_cond_broadcast(&g_queue.finished);
}

/*
 * The shortest, so that a client's huge programs hold another's small one up for two turns at most.
 * Some turns go to the oldest, so that a stream of small ones holds none up for ever.
 */
static struct sode_code *
take_next(void)
{
	bool by_age = (g_queue.turns + 1) % OLDEST_EVERY == 0;
	struct sode_code *code, *next = NULL;

	LIST_FOREACH(code, &g_queue.waiting, optimisation.link) {
		if (next == NULL || by_age ||
		    code->report.confined_count <= next->report.confined_count) {
			next = code;
		}
	}
	if (next != NULL) {
		LIST_REMOVE(next, optimisation.link);
		next->optimisation.state = SODE_OPTIMISATION_RUNNING;
		g_queue.turns++;
	}
	return next;
}

static void *
work(void *unused)
{
	struct sode_code *code;

	lock_queue();
	while ((code = take_next()) != NULL) {
		struct sode_optimisation *optimisation = &code->optimisation;
		uint64_t start = sode_monotonic_ns();
		int rc;

		unlock_queue();
		sched_setaffinity(0, sizeof(optimisation->cpus), &optimisation->cpus);
		rc = compile(code);
		optimisation->ns = sode_monotonic_ns() - start;
		lock_queue();
		conclude(optimisation, rc);
		if (optimisation->abandoned) {
			sode_code_destroy(code);
		}
	}
	g_queue.has_thread = false;
	unlock_queue();
	return NULL;
}

/* Under the lock. */
static int
enqueue(struct sode_code *code)
{
	pthread_t thread;
	int rc;

	if (!sode_has_optimiser()) {
		return sode_fail(-ENOTSUP, "SODE was built without LLVM");
	}
	if (code->best != SODE_COMPILER_LLVM) {
		return sode_fail(-ENOTSUP, "the optimiser is turned off for the program");
	}
	if (!g_queue.has_thread) {
		/* A cgroup may have taken those CPUs away since. */
		rc = sode_thread_start(&thread, "sode_optimiser", &code->optimisation.cpus, work,
				       NULL);
		if (rc != 0 &&
		    sode_thread_start(&thread, "sode_optimiser", NULL, work, NULL) != 0) {
			return -ENOMEM;
		}
		pthread_detach(thread);
		g_queue.has_thread = true;
	}
	code->optimisation.state = SODE_OPTIMISATION_WAITING;
	LIST_INSERT_HEAD(&g_queue.waiting, code, optimisation.link);
	return 0;
}

void
sode_code_optimise(struct sode_code *code)
{
	int rc;

	if (code->optimisation.state != SODE_OPTIMISATION_UNASKED) {
		return;
	}
	lock_queue();
	if (code->optimisation.state == SODE_OPTIMISATION_UNASKED && (rc = enqueue(code)) != 0) {
		conclude(&code->optimisation, rc);
	}
	unlock_queue();
}

bool
sode_code_is_optimised(const struct sode_code *code)
{
	return code->optimisation.state == SODE_OPTIMISATION_DONE;
}

int
sode_code_await_optimised(struct sode_code *code)
{
	const struct sode_optimisation *optimisation = &code->optimisation;

	sode_code_optimise(code);
	lock_queue();
	while (optimisation->state < SODE_OPTIMISATION_DONE) {
		pthread_cond_wait(&g_queue.finished, &g_queue.lock);
	}
	unlock_queue();
	return optimisation->error != 0
		       ? sode_fail(optimisation->error, "%s", optimisation->message)
		       : 0;
}

struct sode_code_report
sode_code_report(const struct sode_code *code)
{
	struct sode_code_report report = code->report;

	if (sode_code_is_optimised(code)) {
		report.optimise_ns = code->optimisation.ns;
		report.unchecked_loops = code->optimisation.unchecked_loops;
	}
	return report;
}

/* A reactor may free code, so this does not wait for the optimiser. */
void
sode_code_free(struct sode_code *code)
{
	bool running;

	if (code == NULL) {
		return;
	}
	lock_queue();
	if (code->optimisation.state == SODE_OPTIMISATION_WAITING) {
		LIST_REMOVE(code, optimisation.link);
	}
	running = code->optimisation.state == SODE_OPTIMISATION_RUNNING;
	code->optimisation.abandoned = true;
	unlock_queue();
	if (!running) {
		sode_code_destroy(code);
	}
}
