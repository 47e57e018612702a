/* SPDX-License-Identifier: BSD-3-Clause */

#include "compile.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/sode/native.h"
#include "app/sode/process.h"

#ifndef NATIVE_CC
#define NATIVE_CC "gcc"
#endif

/*
 * As in eBPF, char is signed, any alignment will do, and the program's names are its own. ASan's
 * checks become calls, which straddle.c takes over.
 */
#define COMMAND                                                                                    \
	"exec " NATIVE_CC " -g3 -O0 -pipe -shared -fPIC -fsigned-char -fno-omit-frame-pointer"     \
	" -DSODE_NATIVE_ -fsanitize=address,undefined -fno-sanitize=alignment"                     \
	" --param=asan-instrumentation-with-call-threshold=0 -Wl,-Bsymbolic,-z,now"                \
	" -Wl,--wrap=__asan_load2,--wrap=__asan_load4,--wrap=__asan_load8,--wrap=__asan_load16"    \
	" -Wl,--wrap=__asan_store2,--wrap=__asan_store4,--wrap=__asan_store8"                      \
	" -Wl,--wrap=__asan_store16 \"$@\" >&2"

/* The compiler would show an object as pages of stray characters. */
static int
check_source(const char *source)
{
	FILE *stream = fopen(source, "re");
	char magic[4] = "";
	int status = 0;

	if (stream == NULL) {
		return cli_fail_errno(source);
	}
	if (fread(magic, sizeof(magic), 1, stream) != 1 && ferror(stream)) {
		status = cli_fail_errno(source);
	} else if (memcmp(magic, "\177ELF", sizeof(magic)) == 0) {
		status = cli_fail("%s is an object: native takes the program's C source", source);
	}
	fclose(stream);
	return status;
}

static int
run_compiler(char *const *argv, const char *source)
{
	int outcome;
	pid_t pid;

	/* If it were inherited as ignored, the status could not be read. */
	signal(SIGCHLD, SIG_DFL);
	if ((errno = posix_spawn(&pid, argv[0], NULL, NULL, argv, environ)) != 0 ||
	    waitpid(pid, &outcome, 0) != pid) {
		return cli_fail_errno(argv[0]);
	}
	return outcome == 0 ? 0 : cli_fail("%s: " NATIVE_CC " could not build it", source);
}

int
native_compile(const char *source, char *const *flags, int flag_count, char path[NATIVE_PATH_SIZE])
{
	char include[PATH_MAX], **argv;
	const char *start[] = {"/bin/sh", "-c", COMMAND, "sode", "-idirafter", include, "-o",
			       path,	  "-x", "c",	 source, "-x",	       "none"};
	size_t start_count = sizeof(start) / sizeof(start[0]);
	int status, fd;

	if ((status = check_source(source)) || (status = cli_find_beside("../include", include))) {
		return status;
	}
	fd = memfd_create("program.so", MFD_CLOEXEC);
	if (fd < 0) {
		return cli_fail_errno("cannot create a file in memory");
	}
	snprintf(path, NATIVE_PATH_SIZE, "/proc/%d/fd/%d", getpid(), fd);

	argv = calloc(start_count + flag_count + 1, sizeof(*argv));
	if (argv == NULL) {
		return cli_fail("out of memory");
	}
	memcpy(argv, start, sizeof(start));
	memcpy(argv + start_count, flags, flag_count * sizeof(*flags));
	status = run_compiler(argv, source);
	free(argv);
	return status;
}
