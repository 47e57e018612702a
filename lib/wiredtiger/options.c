/* SPDX-License-Identifier: BSD-3-Clause */

#include "wiredtiger/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "sode/bpf.h"

static bool
is(const WT_CONFIG_ITEM *item, const char *text)
{
	return item->len == strlen(text) && memcmp(item->str, text, item->len) == 0;
}

/* Each of these returns NULL, or what is wrong. */
static const char *
take_flag(const WT_CONFIG_ITEM *value, bool *flag)
{
	*flag = value->val != 0;
	return value->type == WT_CONFIG_ITEM_BOOL || value->type == WT_CONFIG_ITEM_NUM
		       ? NULL
		       : "it must be true or false";
}

static const char *
take_placement(const WT_CONFIG_ITEM *value, struct sode_wt_settings *settings)
{
	static const char *const names[] = {"auto", "device", "host", "idle", NULL};

	for (const char *const *name = names; *name != NULL; name++) {
		if (is(value, *name)) {
			settings->placement = *name;
			return NULL;
		}
	}
	return "it must be auto, device, host or idle";
}

static const char *
take(const WT_CONFIG_ITEM *key, const WT_CONFIG_ITEM *value, struct sode_wt_settings *settings,
     struct sode_wt_start *start)
{
	enum sode_pushdown mode;

	if (is(key, "pushdown")) {
		if (!sode_pushdown_parse(value->str, value->len, &mode)) {
			return "it must be auto, on or off";
		}
		settings->mode = mode;
		return NULL;
	}
	if (is(key, "jobs")) {
		settings->jobs = value->val;
		return value->type == WT_CONFIG_ITEM_NUM && (uint64_t)value->val <= SODE_MAX_JOBS
			       ? NULL
			       : "it must be a number from 0 to 16";
	}
	if (is(key, "placement")) {
		return take_placement(value, settings);
	}
	if (start == NULL) {
		return "only pushdown, jobs and placement can be changed";
	}
	if (is(key, "target")) {
		snprintf(start->target, sizeof(start->target), "%.*s", (int)value->len, value->str);
		return value->len < sizeof(start->target) ? NULL : "it is too long";
	}
	if (is(key, "read_only") || is(key, "report")) {
		return take_flag(value, is(key, "report") ? &start->report : &start->read_only);
	}
	if (is(key, "files") || is(key, "sync_log")) {
		return take_flag(value, is(key, "files") ? &start->files : &start->sync_log);
	}
	return "the options are target, files, pushdown, jobs, placement, read_only, sync_log and "
	       "report";
}

const char *
sode_wt_check_start(const struct sode_wt_start *start)
{
	if (start->target[0] == '\0') {
		return "name a target: config=(target=\"...\")";
	}
	if (start->files && start->read_only) {
		return "read_only is for a volume: with files, give WiredTiger readonly=true alone";
	}
	return start->files || start->sync_log ? NULL : "sync_log=false needs files=true";
}

int
sode_wt_parse(WT_EXTENSION_API *api, WT_CONFIG_PARSER *parser, struct sode_wt_settings *settings,
	      struct sode_wt_start *start)
{
	struct sode_wt_settings changed = {settings->mode, settings->jobs, settings->placement};
	const char *fault = NULL;
	WT_CONFIG_ITEM key, value;
	int rc = WT_NOTFOUND;

	while (parser != NULL && fault == NULL && (rc = parser->next(parser, &key, &value)) == 0) {
		fault = take(&key, &value, &changed, start);
	}
	if (fault != NULL) {
		api->err_printf(api, NULL, "sode: bad option '%.*s': %s", (int)key.len, key.str,
				fault);
		rc = EINVAL;
	}
	if (parser != NULL) {
		parser->close(parser);
	}
	if (rc != WT_NOTFOUND) {
		return rc;
	}
	settings->mode = changed.mode;
	settings->jobs = changed.jobs;
	settings->placement = changed.placement;
	return 0;
}
