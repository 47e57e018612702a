/* SPDX-License-Identifier: BSD-3-Clause */

#include "pull_options.h"

#include <stdlib.h>

#include "local.h"
#include "process.h"
#include "result.h"

/* Only what is returned costs memory. */
#define DEFAULT_CAPACITY (256U << 20)

int
cli_pull_prepare(const struct cli_args *args, struct sode_pull *pull)
{
	static char params[SODE_MAX_SCRATCH];
	int status;

	*pull = (struct sode_pull){
		.size = sizeof(*pull),
		.params = params,
		.output_size = args->number[OPT_CAPACITY] ?: DEFAULT_CAPACITY,
		.memory_size = args->number[OPT_MEMORY],
		.fuel = args->number[OPT_FUEL],
		.max_hops = args->number[OPT_MAX_HOPS],
		.timeout_ms = args->number[OPT_TIMEOUT],
		.placement = args->text[OPT_PLACEMENT],
	};
	if ((status = cli_check_out(args, args->text[OPT_OUT] ?: "-")) != 0) {
		return status;
	}
	if ((pull->output = malloc(pull->output_size)) == NULL) {
		return cli_fail("no memory for the output: lower --capacity");
	}
	return args->text[OPT_PARAMS]
		       ? cli_read_small(args->text[OPT_PARAMS], "the limit for parameters", params,
					sizeof(params), &pull->params_len)
		       : 0;
}

int
cli_pull_save(const struct cli_args *args, const struct sode_pull *pull)
{
	return cli_result_save(pull->output, pull->output_len, args->text[OPT_OUT] ?: "-");
}
