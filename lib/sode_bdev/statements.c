/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Figures on the wire. What clients tell is kept apart from what the device counts, and nothing is
 * decided by it.
 */

#include "sode_bdev/device.h"
#include "spdk/util.h"

void
sode_statement_put(struct sode_io *io)
{
	struct sode_ledger *ledger = &io->channel->device->stats.ledger;
	struct sode_statement statement;
	bool kept;

	if (io->nbytes < sizeof(statement)) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return;
	}
	spdk_copy_iovs_to_buf(&statement, sizeof(statement), io->iovs, io->iovcnt);
	sode_statement_clean(&statement);
	kept = sode_ledger_tell(ledger, &statement);
	sode_ledger_trim(ledger);
	sode_io_finish(io, kept ? SODE_STATUS_OK : SODE_STATUS_NO_MEMORY, 0);
}

void
sode_statement_get(struct sode_io *io)
{
	struct sode_statement statement;

	sode_ledger_read(&io->channel->device->stats.ledger, io->cmd.program, &statement);
	sode_io_reply(io, &statement, sizeof(statement));
}
