/* SPDX-License-Identifier: BSD-3-Clause */

#include "volume/call.h"

#include "spdk/string.h"

void
sode_call_finish(void *arg, int status)
{
	struct sode_call *call = arg;

	call->status = status;
	call->done = true;
}

int
sode_call_run(struct sode_call *call, spdk_msg_fn start, const char *action)
{
	struct sode_bs_dev *dev = &call->store->dev;

	dev->read_error = 0;
	spdk_thread_send_msg(dev->disk->thread, start, call);
	while (!call->done) {
		if (!sode_bs_dev_serve(dev)) {
			dev->disk->drive(dev->disk);
		}
	}
	if (dev->read_error != 0) {
		return dev->read_error;
	}
	switch (call->status) {
	case 0:
		return 0;
	case -EILSEQ:
	case -EINVAL:
	case -ENOENT:
	case -ENXIO:
	case -EUCLEAN:
		return sode_fail_damaged("inconsistent metadata was found while %s", action);
	default:
		return sode_fail(call->status, "blobstore failed while %s: %s", action,
				 spdk_strerror(-call->status));
	}
}
