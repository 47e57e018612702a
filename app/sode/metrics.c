/* SPDX-License-Identifier: BSD-3-Clause */

/* sode metrics: a target's statistics for Prometheus, printed once or served over HTTP. */

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>

#include "args.h"
#include "launch/rpc.h"
#include "metrics_page.h"
#include "process.h"
#include "sode/sode.h"
#include "spdk/stdinc.h"
#include "spdk/string.h"

#define LOOPBACK "127.0.0.1"
#define MAX_HEADERS (16 << 10)
#define PATIENCE_SECONDS 30
/* How soon a signal is noticed. */
#define TICK_US 100000

static int
read_stats(const char *socket_path, struct json_object **bdevs)
{
	*bdevs = NULL;
	return sode_rpc_call(socket_path, "bdev_sode_get_stats", NULL, bdevs) != 0
		       ? cli_fail("%s", sode_last_error())
		       : 0;
}

/* A target that does not answer is a page that says so, since it may only be restarting. */
static void
answer(struct evhttp_request *request, void *socket_path)
{
	struct json_object *bdevs;
	char *text = NULL;
	size_t len;
	FILE *page = open_memstream(&text, &len);

	if (page != NULL) {
		read_stats(socket_path, &bdevs);
		cli_metrics_page(page, bdevs);
		json_object_put(bdevs);
	}
	if (page == NULL || fclose(page) != 0 ||
	    evbuffer_add(evhttp_request_get_output_buffer(request), text, len) != 0) {
		evhttp_send_error(request, HTTP_INTERNAL, "Out of memory");
	} else {
		evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
				  "text/plain; version=0.0.4; charset=utf-8");
		evhttp_send_reply(request, HTTP_OK, "OK", NULL);
	}
	free(text);
}

/* Says where, since port 0 is any that is free. */
static int
announce(struct evhttp_bound_socket *bound)
{
	struct sockaddr_storage address = {};
	socklen_t len = sizeof(address);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if (getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&address, &len) !=
		    0 ||
	    getnameinfo((struct sockaddr *)&address, len, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
		return cli_fail("cannot name the listener: %m");
	}
	cli_say(address.ss_family == AF_INET6 ? "serving http://[%s]:%s/metrics"
					      : "serving http://%s:%s/metrics",
		host, port);
	return 0;
}

static int
listen_at(struct evhttp *http, const char *address)
{
	char copy[NI_MAXHOST], *host = LOOPBACK, *port = copy;
	struct evhttp_bound_socket *bound;
	uint64_t number;
	int status;

	if ((size_t)snprintf(copy, sizeof(copy), "%s", address) >= sizeof(copy) ||
	    (strchr(copy, ':') != NULL &&
	     (spdk_parse_ip_addr(copy, &host, &port) != 0 || port == NULL || host[0] == '\0'))) {
		return cli_misuse("--listen takes PORT or HOST:PORT, not '%s'", address);
	}
	if ((status = cli_number("--listen's port", port, 0, UINT16_MAX, &number)) != 0) {
		return status;
	}
	errno = EADDRNOTAVAIL;
	bound = evhttp_bind_socket_with_handle(http, host, (uint16_t)number);
	return bound != NULL ? announce(bound) : cli_fail("cannot listen on %s: %m", address);
}

static int
serve(char *socket_path, const char *address)
{
	struct event_base *base = event_base_new();
	struct evhttp *http = base != NULL ? evhttp_new(base) : NULL;
	int status;

	if (http == NULL || evhttp_set_cb(http, "/metrics", answer, socket_path) != 0) {
		status = cli_fail("out of memory");
	} else {
		evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
		evhttp_set_max_headers_size(http, MAX_HEADERS);
		evhttp_set_max_body_size(http, 0);
		evhttp_set_timeout(http, PATIENCE_SECONDS);
		status = listen_at(http, address);
	}
	while (status == 0 && !cli_interrupted()) {
		event_base_loopexit(base, &(struct timeval){.tv_usec = TICK_US});
		status = event_base_dispatch(base) < 0 ? cli_fail("cannot wait for requests") : 0;
	}
	if (http != NULL) {
		evhttp_free(http);
	}
	if (base != NULL) {
		event_base_free(base);
	}
	return status;
}

int
cli_metrics(const struct cli_args *args)
{
	struct json_object *bdevs;
	int status;

	if (args->text[OPT_TARGET]) {
		return cli_misuse(
			"metrics does not take --target: SOCKET is the target's RPC socket");
	}
	cli_allow_abandon(true);
	if (args->text[OPT_LISTEN]) {
		return serve(args->operands[0], args->text[OPT_LISTEN]);
	}
	if ((status = read_stats(args->operands[0], &bdevs)) == 0) {
		cli_metrics_page(stdout, bdevs);
	}
	json_object_put(bdevs);
	return status;
}
