/* SPDX-License-Identifier: BSD-3-Clause */

/* A volume's calls block, so a queue's writes run on a thread that it starts with the first. */

#include "client/scan/scanner.h"
#include "util/thread.h"

/* Returns false when it is time to stop. */
static bool
wait_for_write(struct sode_scanner *scanner)
{
	bool stopping;

	pthread_mutex_lock(&scanner->lock);
	while (!(stopping = scanner->stopping) && scanner->writes.count == 0) {
		pthread_cond_wait(&scanner->writes_changed, &scanner->lock);
	}
	pthread_mutex_unlock(&scanner->lock);
	return !stopping;
}

static void *
run_writes(void *arg)
{
	struct sode_scanner *scanner = arg;

	while (wait_for_write(scanner)) {
		struct sode_pass *pass = sode_handover_take(scanner, &scanner->writes);

		scanner->writer_cpu = sched_getcpu() + 1;
		sode_write_run(pass);
		scanner->writer_cpu = 0;
		sode_handover_give(scanner, &scanner->finished, pass);
	}
	return NULL;
}

int
sode_writer_submit(struct sode_scanner *scanner, struct sode_pass *pass)
{
	if (!scanner->has_writer) {
		int rc = sode_thread_start(&scanner->writer, "sode_writer", NULL, run_writes,
					   scanner);

		if (rc != 0) {
			return rc;
		}
		scanner->has_writer = true;
	}
	sode_handover_give(scanner, &scanner->writes, pass);
	pthread_cond_signal(&scanner->writes_changed);
	return 0;
}

void
sode_writer_stop(struct sode_scanner *scanner)
{
	if (scanner->has_writer) {
		pthread_mutex_lock(&scanner->lock);
		scanner->stopping = true;
		pthread_cond_signal(&scanner->writes_changed);
		pthread_mutex_unlock(&scanner->lock);
		pthread_join(scanner->writer, NULL);
	}
}
