/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs the prover in a process of its own. Anything but the word "proved" is a refusal. */

#include <stdlib.h>
#include <string.h>

#include "program/confine.h"
#include "program/tool.h"
#include "util/error.h"

/* The first and last are the prover's own, in prover/src/main.rs. */
#define LIMITS "20 s of CPU, 60 s in all and 256 MiB"

/*
 * PREVAIL compares empty strings all the time, and Rust points those at no memory. The masked load
 * in glibc's memcmp() for AVX-512 is so slow on such an address that it doubles a proof's time.
 */
#define TUNABLES "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512VL"

extern const char sode_prover_start[], sode_prover_end[];

static __thread const _Atomic bool *t_stop;

void
sode_prover_heed(const _Atomic bool *stop)
{
	t_stop = stop;
}

/* Reads into a zeroed `line` until a line that is not empty has ended, or the prover has. */
static void
receive_line(struct sode_tool *prover, char *line, size_t size)
{
	size_t len = 0, got = 1;

	while (got > 0 && len < size - 1 && (len == 0 || line[len - 1] != '\n')) {
		got = sode_tool_receive(prover, line + len, size - 1 - len);
		len += got;
	}
}

static int
judge(const struct sode_confined *confined, char *verdict, uint32_t *insn)
{
	static const char refused[] = "refused ";
	unsigned long at;
	char *reason;

	if (strcmp(verdict, "proved\n") == 0) {
		return 0;
	}
	verdict += strspn(verdict, "\n");
	verdict[strcspn(verdict, "\n")] = '\0';
	/* The second is what Rust says as it aborts. */
	if (verdict[0] == '\0' || strstr(verdict, "memory allocation") == verdict) {
		return sode_fail(-E2BIG, "the prover was killed, or passed its limits of " LIMITS
					 ": make the program shorter");
	}
	if (strncmp(verdict, refused, strlen(refused)) != 0) {
		return sode_fail(-ENOEXEC, "the prover failed: %s", verdict);
	}
	at = strtoul(verdict + strlen(refused), &reason, 10);
	*insn = at < confined->count ? confined->origins[at] : SODE_NO_INSN;
	return sode_fail(-ENOEXEC, "could not be proved safe:%s", reason);
}

int
sode_prove(const struct sode_confined *confined, uint32_t *insn)
{
	uint32_t header[] = {confined->count, confined->prefix_size};
	struct sode_tool prover = {
		.name = "sode_prover",
		.image = sode_prover_start,
		.image_end = sode_prover_end,
		.variable = TUNABLES,
		.stop = t_stop,
	};
	char verdict[512] = "";
	int rc = sode_tool_start(&prover);

	if (rc != 0) {
		return sode_fail(-ENOMEM, "cannot start the prover: %s", strerrordesc_np(-rc));
	}
	if (sode_tool_send(&prover, header, sizeof(header)) &&
	    sode_tool_send(&prover, confined->insns,
			   confined->count * sizeof(confined->insns[0]))) {
		sode_tool_send(&prover, confined->cuts, confined->count);
	}
	receive_line(&prover, verdict, sizeof(verdict));
	sode_tool_finish(&prover);
	return judge(confined, verdict, insn);
}
