/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Any client may change a zone, so a read of one asks the target twice: for the write pointer
 * before its first chunk, and whether there has been a reset after its last.
 */

#include "client/queue.h"
#include "client/scan/scanner.h"
#include "client/transfer.h"

void
sode_pass_start_survey(struct sode_pass *pass)
{
	pass->surveying = true;
	sode_transfer_survey(&pass->survey, &pass->scan.file, 1, &pass->zone);
	sode_link_begin(&pass->scanner->queue->link, &pass->survey);
}

int
sode_pass_take_survey(struct sode_pass *pass)
{
	if (pass->survey.pending > 0) {
		return -EAGAIN;
	}
	if (sode_pass_may_resume(pass, &pass->survey)) {
		sode_pass_start_survey(pass);
		return -EAGAIN;
	}
	pass->surveying = false;
	return sode_transfer_error(&pass->survey, pass->scanner->queue->conn)
		       ?: sode_zone_files_update(&pass->scan.file, 1, &pass->zone);
}
