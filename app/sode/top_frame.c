/* SPDX-License-Identifier: BSD-3-Clause */

#include "top_frame.h"

#include "answer.h"
#include "spdk/util.h"

#define MAX_NAME_WIDTH 40

/* A bdev or a program, at each end of the interval. */
struct row {
	struct json_object *before;
	struct json_object *now;
};

struct frame {
	FILE *out;
	double seconds;
	int name_width;
};

/* Pairs an element with the earlier one that has the same `key`. */
static struct row
row_at(struct json_object *before, struct json_object *now, size_t index, const char *key)
{
	struct row row = {.now = json_object_array_get_idx(now, index)};

	for (size_t i = 0; i < length_of(before) && row.before == NULL; i++) {
		struct json_object *other = json_object_array_get_idx(before, i);

		if (strcmp(text_of(other, key), text_of(row.now, key)) == 0) {
			row.before = other;
		}
	}
	/* It was deleted or forgotten meanwhile, and has started again from zero. */
	if (number_of(row.now, "chains") < number_of(row.before, "chains") ||
	    number_of(row.now, "client_chains") < number_of(row.before, "client_chains")) {
		row.before = NULL;
	}
	return row;
}

static double
gain(const struct row *row, const char *key)
{
	return number_of(row->now, key) - number_of(row->before, key);
}

static double
hops_gained(const struct row *row)
{
	return gain(row, "device_hops") + gain(row, "host_hops");
}

/* Names are other people's text, which must not reach the terminal as escapes. */
static void
print_text(FILE *out, const char *text, int width)
{
	for (int i = 0; width > 0 ? i < width : *text != '\0'; i++) {
		char c = *text != '\0' ? *text++ : ' ';

		fputc(c >= ' ' && c <= '~' ? c : '?', out);
	}
}

/* Three digits, and the unit that is `units[n]` for 1000^n. */
static void
print_scaled(FILE *out, int width, double value, const char *const *units)
{
	char text[32];

	for (; (value >= 999.5 || value <= -999.5) && units[1] != NULL; units++) {
		value /= 1000;
	}
	snprintf(text, sizeof(text), "%.3g%s", value, *units);
	fprintf(out, " %*s", width, text);
}

static void
print_count(FILE *out, int width, double count)
{
	print_scaled(out, width, count, (const char *[]){"", "k", "M", "G", "T", NULL});
}

static void
print_time(FILE *out, int width, double ns)
{
	if (ns > 0) {
		print_scaled(out, width, ns, (const char *[]){"ns", "us", "ms", "s", NULL});
	} else {
		fprintf(out, " %*s", width, "-");
	}
}

static void
print_percentiles(FILE *out, const struct row *row)
{
	struct cli_buckets gained = cli_buckets_of(row->now, "latency");
	struct cli_buckets before = cli_buckets_of(row->before, "latency");

	for (uint32_t i = 0; i < SODE_HISTOGRAM_BUCKETS; i++) {
		gained.counts[i] -= spdk_min(gained.counts[i], before.counts[i]);
	}
	print_time(out, 6, (double)sode_histogram_percentile(gained.counts, 50));
	print_time(out, 6, (double)sode_histogram_percentile(gained.counts, 99));
}

static void
print_activity(const struct frame *frame, const char *name, const struct row *row)
{
	double hops = hops_gained(row), seconds = frame->seconds;
	FILE *out = frame->out;

	print_text(out, name, frame->name_width);
	print_count(out, 8, gain(row, "client_chains") / seconds);
	print_count(out, 6, hops / seconds);
	if (hops > 0) {
		fprintf(out, " %5.0f%%", 100 * gain(row, "device_hops") / hops);
	} else {
		fprintf(out, " %6s", "-");
	}
	print_percentiles(out, row);
	print_scaled(out, 7, gain(row, "bytes_saved") / seconds,
		     (const char *[]){"B", "kB", "MB", "GB", "TB", NULL});
	print_count(out, 9, gain(row, "reverse_offloads") / seconds);
	print_count(out, 6, gain(row, "client_failed_chains") / seconds);
	print_count(out, 7, gain(row, "retries") / seconds);
	print_count(out, 6, (gain(row, "program_misses") + gain(row, "map_misses")) / seconds);
	fputc('\n', out);
}

/* A program has no name until a client has told the target of it. */
static const char *
name_of(struct json_object *program)
{
	return text_of(program, text_of(program, "name")[0] != '\0' ? "name" : "id");
}

static void
print_counters(FILE *out, struct json_object *counters)
{
	if (!json_object_is_type(counters, json_type_object)) {
		return;
	}
	json_object_object_foreach(counters, name, counter)
	{
		if (member(counter, "per_hop") != NULL) {
			print_count(out, 6, number_of(counter, "per_hop"));
			fputc(' ', out);
			print_text(out, name, 0);
		}
	}
}

static void
print_cost(const struct frame *frame, struct json_object *program, const char *side,
	   const char *hops_key)
{
	struct json_object *figures = member(program, side);
	FILE *out = frame->out;

	if (number_of(program, hops_key) == 0) {
		return;
	}
	print_text(out, name_of(program), frame->name_width);
	fprintf(out, " %-6s", side);
	print_count(out, 8, number_of(program, hops_key));
	print_time(out, 8, number_of(member(figures, "time_ns"), "per_hop"));
	print_counters(out, member(figures, "counters"));
	fputc('\n', out);
}

static void
print_reason(FILE *out, struct json_object *bdev, const char *side)
{
	const char *reason = text_of(member(bdev, side), "no_counters_reason");

	if (reason[0] != '\0') {
		fprintf(out, "No counters on the %s: ", side);
		print_text(out, reason, 0);
		fputc('\n', out);
	}
}

static void
print_heading(FILE *out, const struct row *bdev)
{
	double lag_ns = gain(bdev, "lag_ns"), time_ns = gain(bdev, "emulated_ns") + lag_ns;

	print_text(out, text_of(bdev->now, "name"), 0);
	fputs(": placement ", out);
	print_text(out, text_of(bdev->now, "placement"), 0);
	if (time_ns > 0) {
		fprintf(out, ", emulated, lag %.1f%%", 100 * lag_ns / time_ns);
	} else if (json_object_get_boolean(member(bdev->now, "emulated"))) {
		fputs(", emulated", out);
	}
	fputc('\n', out);
}

static int
busiest_first(const void *a, const void *b)
{
	double more = hops_gained(b) - hops_gained(a);

	if (more != 0) {
		return more > 0 ? 1 : -1;
	}
	return strcmp(name_of(((const struct row *)a)->now), name_of(((const struct row *)b)->now));
}

static void
print_bdev(struct frame frame, const struct row *bdev)
{
	struct json_object *programs = member(bdev->now, "programs");
	struct row *rows = calloc(length_of(programs) + 1, sizeof(*rows));
	size_t count = rows != NULL ? length_of(programs) : 0;

	for (size_t i = 0; i < count; i++) {
		rows[i] = row_at(member(bdev->before, "programs"), programs, i, "id");
		frame.name_width = spdk_max(frame.name_width,
					    (int)strnlen(name_of(rows[i].now), MAX_NAME_WIDTH));
	}
	if (count > 0) {
		qsort(rows, count, sizeof(*rows), busiest_first);
	}

	print_heading(frame.out, bdev);
	fprintf(frame.out,
		"%-*s CHAINS/s HOPS/s DEVICE    P50    P99 SAVED/s OFFLOAD/s FAIL/s RETRY/s "
		"MISS/s\n",
		frame.name_width, "PROGRAM");
	print_activity(&frame, "(all)", bdev);
	for (size_t i = 0; i < count; i++) {
		print_activity(&frame, name_of(rows[i].now), &rows[i]);
	}

	fprintf(frame.out, "\n%-*s SIDE   ALL-HOPS  PER-HOP\n", frame.name_width, "PROGRAM");
	for (size_t i = 0; i < count; i++) {
		print_cost(&frame, rows[i].now, "device", "device_hops");
		print_cost(&frame, rows[i].now, "host", "host_hops");
	}
	print_reason(frame.out, bdev->now, "device");
	print_reason(frame.out, bdev->now, "host");
	free(rows);
}

void
cli_top_frame(FILE *out, struct json_object *before, struct json_object *now, double seconds)
{
	if (length_of(now) == 0) {
		fputs("The target has no SODE bdev.\n", out);
	}
	for (size_t i = 0; i < length_of(now); i++) {
		struct row bdev = row_at(before, now, i, "name");

		fputs(i > 0 ? "\n" : "", out);
		print_bdev((struct frame){out, seconds, sizeof("PROGRAM") - 1}, &bdev);
	}
}
