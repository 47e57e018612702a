/* SPDX-License-Identifier: BSD-3-Clause */

#include "stats/ledger.h"

#include "spdk/util.h"

/*
 * A program's first hops are counted soon, so that a short run has figures. The gap then widens to
 * about 4,000 hops, where the readings cost next to nothing. It is prime, to visit every hop.
 */
#define FIRST_COUNT_GAP 7
#define LAST_COUNT_GAP 127
#define LAST_COUNT_GAP_IF_ALL_TIMED 4093

static int
compare_programs(struct sode_account *a, struct sode_account *b)
{
	return (a->key.program > b->key.program) - (a->key.program < b->key.program);
}

RB_GENERATE_STATIC(sode_account_tree, sode_account, node, compare_programs);

/* The first account whose id is at least this. */
static struct sode_account *
seek(struct sode_ledger *ledger, uint64_t program)
{
	struct sode_account wanted;

	wanted.key.program = program;
	return RB_NFIND(sode_account_tree, &ledger->accounts, &wanted);
}

static struct sode_account *
find(struct sode_ledger *ledger, uint64_t program)
{
	struct sode_account *account = seek(ledger, program);

	return account != NULL && account->key.program == program ? account : NULL;
}

/* Only the ledger holds it. */
static bool
is_idle(const struct sode_account *account)
{
	return account->refs == 1;
}

static void
forget(struct sode_ledger *ledger, struct sode_account *account)
{
	RB_REMOVE(sode_account_tree, &ledger->accounts, account);
	sode_account_close(account);
}

void
sode_ledger_init(struct sode_ledger *ledger)
{
	/* Now, so that no hop waits for it. */
	sode_events();
	pthread_mutex_init(&ledger->lock, NULL);
	TAILQ_INIT(&ledger->sheets);
	RB_INIT(&ledger->accounts);
}

void
sode_ledger_fini(struct sode_ledger *ledger)
{
	struct sode_account *account, *next;

	RB_FOREACH_SAFE(account, sode_account_tree, &ledger->accounts, next) {
		forget(ledger, account);
	}
	pthread_mutex_destroy(&ledger->lock);
}

static struct sode_account *
find_or_make(struct sode_ledger *ledger, uint64_t program)
{
	struct sode_account *account = find(ledger, program);

	if (account == NULL && (account = calloc(1, sizeof(*account))) != NULL) {
		account->key.program = program;
		account->books.own.program = program;
		account->refs = 1;
		RB_INSERT(sode_account_tree, &ledger->accounts, account);
	}
	if (account != NULL) {
		account->changed = ++ledger->changes;
	}
	return account;
}

static uint32_t
least_used_place(struct sode_ledger *ledger)
{
	uint32_t users[SODE_SHEET_TALLIES] = {}, best = 0;
	struct sode_account *account;

	RB_FOREACH(account, sode_account_tree, &ledger->accounts) {
		users[account->key.place] += !is_idle(account);
	}
	for (uint32_t place = 1; place < SODE_SHEET_TALLIES; place++) {
		best = users[place] < users[best] ? place : best;
	}
	return best;
}

struct sode_account *
sode_ledger_open(struct sode_ledger *ledger, uint64_t program, const char *name)
{
	struct sode_account *account;

	pthread_mutex_lock(&ledger->lock);
	account = find_or_make(ledger, program);
	if (account != NULL) {
		if (is_idle(account)) {
			account->key.place = least_used_place(ledger);
		}
		if (name != NULL) {
			snprintf(account->books.own.name, SODE_PROGRAM_NAME_SIZE, "%s", name);
		}
		account->refs++;
	}
	pthread_mutex_unlock(&ledger->lock);
	return account;
}

void
sode_account_close(struct sode_account *account)
{
	if (account != NULL && atomic_fetch_sub(&account->refs, 1) == 1) {
		free(account);
	}
}

/* The idle account that changed least recently, if there are too many. */
static struct sode_account *
surplus(struct sode_ledger *ledger)
{
	struct sode_account *account, *oldest = NULL;
	uint32_t idle = 0;

	RB_FOREACH(account, sode_account_tree, &ledger->accounts) {
		if (is_idle(account)) {
			idle++;
			oldest = oldest && oldest->changed < account->changed ? oldest : account;
		}
	}
	return idle > SODE_IDLE_ACCOUNTS ? oldest : NULL;
}

void
sode_ledger_trim(struct sode_ledger *ledger)
{
	struct sode_account *account;

	pthread_mutex_lock(&ledger->lock);
	while ((account = surplus(ledger)) != NULL) {
		forget(ledger, account);
	}
	pthread_mutex_unlock(&ledger->lock);
}

/* `account` may be NULL. */
static void
credit(struct sode_ledger *ledger, struct sode_account *account, int figure, uint64_t amount)
{
	ledger->total.own.figures[figure] += amount;
	if (account != NULL) {
		account->books.own.figures[figure] += amount;
		account->changed = ++ledger->changes;
	}
}

void
sode_ledger_count(struct sode_ledger *ledger, uint64_t program, enum sode_figure figure)
{
	pthread_mutex_lock(&ledger->lock);
	credit(ledger, find(ledger, program), figure, 1);
	pthread_mutex_unlock(&ledger->lock);
}

bool
sode_ledger_tell(struct sode_ledger *ledger, const struct sode_statement *statement)
{
	struct sode_account *account;

	pthread_mutex_lock(&ledger->lock);
	account = find_or_make(ledger, statement->program);
	if (account != NULL) {
		memcpy(account->books.told.name, statement->name, sizeof(statement->name));
		sode_statement_add(&account->books.told, statement);
		sode_statement_add(&ledger->total.told, statement);
	}
	pthread_mutex_unlock(&ledger->lock);
	return account != NULL;
}

static void
collect_tally(struct sode_ledger *ledger, struct sode_tally *tally)
{
	struct sode_account *account;

	/* It was never assigned, and is best left out of memory. */
	if (tally->program == 0) {
		return;
	}
	account = find(ledger, tally->program);
	for (int i = 0; i < SODE_FIGURES; i++) {
		uint64_t now = atomic_load_explicit(&tally->figures[i], memory_order_relaxed);

		if (now != tally->collected[i]) {
			credit(ledger, account, i, now - tally->collected[i]);
			tally->collected[i] = now;
		}
	}
}

static void
collect_sheet(struct sode_sheet *sheet)
{
	for (int place = 0; place < SODE_SHEET_TALLIES; place++) {
		collect_tally(sheet->ledger, &sheet->tallies[place]);
	}
}

static void
copy_own(struct sode_statement *copy, const struct sode_statement *own)
{
	*copy = *own;
	copy->events = *sode_events();
	sode_statement_clean(copy);
}

static void
copy_books(struct sode_books *copy, const struct sode_books *books)
{
	copy_own(&copy->own, &books->own);
	copy->told = books->told;
}

void
sode_ledger_collect(struct sode_ledger *ledger, struct sode_books *total)
{
	struct sode_sheet *sheet;

	pthread_mutex_lock(&ledger->lock);
	TAILQ_FOREACH(sheet, &ledger->sheets, link) {
		collect_sheet(sheet);
	}
	if (total != NULL) {
		copy_books(total, &ledger->total);
	}
	pthread_mutex_unlock(&ledger->lock);
}

void
sode_ledger_read(struct sode_ledger *ledger, uint64_t program, struct sode_statement *own)
{
	const struct sode_statement none = {.program = program};
	struct sode_account *account;

	sode_ledger_collect(ledger, NULL);
	pthread_mutex_lock(&ledger->lock);
	account = find(ledger, program);
	copy_own(own, account != NULL ? &account->books.own : &none);
	pthread_mutex_unlock(&ledger->lock);
}

static bool
copy_from(struct sode_ledger *ledger, uint64_t program, struct sode_books *books)
{
	struct sode_account *account;

	pthread_mutex_lock(&ledger->lock);
	account = seek(ledger, program);
	if (account != NULL) {
		copy_books(books, &account->books);
	}
	pthread_mutex_unlock(&ledger->lock);
	return account != NULL;
}

void
sode_ledger_for_each(struct sode_ledger *ledger,
		     void (*fn)(const struct sode_books *books, void *arg), void *arg)
{
	struct sode_books books;
	uint64_t next = 0;

	while (copy_from(ledger, next, &books)) {
		fn(&books, arg);
		if (books.own.program == UINT64_MAX) {
			break;
		}
		next = books.own.program + 1;
	}
}

void
sode_sheet_attach(struct sode_sheet *sheet, struct sode_ledger *ledger)
{
	sheet->ledger = ledger;
	pthread_mutex_lock(&ledger->lock);
	TAILQ_INSERT_TAIL(&ledger->sheets, sheet, link);
	pthread_mutex_unlock(&ledger->lock);
}

void
sode_sheet_detach(struct sode_sheet *sheet)
{
	struct sode_ledger *ledger = sheet->ledger;

	pthread_mutex_lock(&ledger->lock);
	collect_sheet(sheet);
	TAILQ_REMOVE(&ledger->sheets, sheet, link);
	pthread_mutex_unlock(&ledger->lock);
}

void
sode_sheet_reassign(struct sode_sheet *sheet, struct sode_tally *tally, uint64_t program)
{
	pthread_mutex_lock(&sheet->ledger->lock);
	collect_tally(sheet->ledger, tally);
	tally->program = program;
	tally->count_gap = FIRST_COUNT_GAP;
	tally->since_count = 0;
	tally->early_chains = 0;
	tally->untimed_chains = 0;
	pthread_mutex_unlock(&sheet->ledger->lock);
}

bool
sode_tally_schedule_count(struct sode_tally *tally, bool all_timed)
{
	tally->since_count = 0;
	tally->count_gap = spdk_min(tally->count_gap + tally->count_gap / 2,
				    all_timed ? LAST_COUNT_GAP_IF_ALL_TIMED : LAST_COUNT_GAP);
	return !sode_event_set_is_empty(sode_events());
}

void
sode_tally_hop(struct sode_tally *tally, uint64_t ns, struct sode_event_sample *events)
{
	sode_tally_add(tally, SODE_FIGURE_TIMED_HOPS, 1);
	sode_tally_add(tally, SODE_FIGURE_TIMED_NS, ns);
	if (events == NULL) {
		return;
	}
	if (!events->spoiled) {
		sode_tally_add(tally, SODE_FIGURE_COUNTED_HOPS, 1);
		for (int i = 0; i < SODE_MAX_EVENTS; i++) {
			sode_counter_add(&tally->figures[SODE_FIGURE_EVENTS + i],
					 events->counts[i]);
		}
	}
	*events = (struct sode_event_sample){};
}
