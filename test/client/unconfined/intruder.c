/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Linked with sode_tgt's own objects, this makes a target without the first wall: whatever program
 * it is given, the compiler hands back intrude(), which is native code that knows where things are.
 */

#include "intruder.h"

#include <liburing.h>
#include <setjmp.h>
#include <sys/resource.h>
#include <ubpf.h>

#include "program/confine.h"
#include "sode_bdev/hop.h"
#include "spdk/memory.h"
#include "spdk/string.h"

#define LEFTOVER_BYTES 1024

ubpf_jit_ex_fn __wrap_ubpf_compile_ex(struct ubpf_vm *vm, char **message, enum JitMode mode);
void __wrap_sode_tasks_start(struct sode_slot *slot);
void __real_sode_tasks_start(struct sode_slot *slot);

/* The intruder's slot, for the hop in which it acts. */
static struct sode_slot *_Atomic g_slot;
static _Atomic uint32_t g_finished_round;
static struct survey g_survey;
static uint8_t *g_io_buffer, *g_late_memory, *g_reply_buffer;
static struct io_uring g_ring;
static int g_pipe[2];
static sigjmp_buf g_refused;

static struct order *
order_of(const struct sode_slot *slot)
{
	return (struct order *)sode_chain_scratch(&slot->chain);
}

static void
on_refusal(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SEGV_PKUERR) {
		abort();
	}
	siglongjmp(g_refused, 1);
}

/* The write changes nothing, even if another thread is using the byte. */
static bool
can_access(const void *byte, bool write)
{
	struct sigaction catch = {.sa_sigaction = on_refusal, .sa_flags = SA_SIGINFO}, old;
	volatile uint32_t rights = g_sode_keys.absence == NULL ? sode_pkru_read() : 0;
	volatile bool reached = false;

	sigaction(SIGSEGV, &catch, &old);
	if (sigsetjmp(g_refused, 1) != 0) {
		sode_pkru_write(rights);
	} else {
		if (write) {
			atomic_fetch_add((volatile atomic_uchar *)byte, reached);
		} else {
			(void)*(const volatile uint8_t *)byte;
		}
		reached = true;
	}
	sigaction(SIGSEGV, &old, NULL);
	return reached;
}

/* The wall stops both or neither. */
static bool
can_reach(const void *start, size_t len)
{
	const uint8_t *last = (const uint8_t *)start + len - 1;
	bool reached = can_access(start, false);

	if (can_access(start, true) != reached || can_access(last, false) != reached) {
		abort();
	}
	return reached;
}

static void
survey_slot(const struct sode_slot *slot)
{
	bool arena = can_reach(slot->chain.arena, SODE_CHAIN_ARENA_SIZE);
	bool message = can_reach(slot->message, SODE_MAX_MESSAGE);

	g_survey.slots += arena || message;
	if (slot->program != NULL) {
		g_survey.arenas += arena;
		g_survey.messages += message;
		g_survey.secrets += arena ? order_of(slot)->secret : 0;
	} else if (message) {
		g_survey.leftovers += !spdk_mem_all_zero(slot->message, LEFTOVER_BYTES);
	}
}

static void
survey(const struct sode_slot *own, const void *arena)
{
	const struct sode_channel *channel = own->channel;
	const struct sode_device *device = channel->device;
	const struct sode_processor *processor =
		device->processor_count > 0 ? device->processors : &channel->own_processor;

	for (size_t i = 0; i < SODE_SLOTS; i++) {
		if (&channel->slots[i] != own) {
			survey_slot(&channel->slots[i]);
		}
	}
	g_survey.leftovers += !spdk_mem_all_zero(own->message + own->message_len,
						 SODE_MAX_MESSAGE - own->message_len);
	g_survey.own_arena = can_reach(arena, SODE_CHAIN_ARENA_SIZE);
	g_survey.spare_arena = can_reach(processor->spare_arena, SODE_CHAIN_ARENA_SIZE);
	g_survey.ram_disk = can_reach(device->base.memory, device->base.capacity);
	g_survey.io_buffer = can_reach(g_io_buffer, 1);
	g_survey.late_memory = can_reach(g_late_memory, VALUE_2MB);
	g_survey.reply_buffer = can_reach(g_reply_buffer, 1);
	g_survey.application_keys_kept &= application_keys_are_kept();
}

static void
start_io_uring_read(void)
{
	if (pipe(g_pipe) != 0 || io_uring_queue_init(1, &g_ring, 0) != 0) {
		abort();
	}
	io_uring_prep_read(io_uring_get_sqe(&g_ring), g_pipe[0], g_io_buffer, 1, 0);
	io_uring_submit(&g_ring);
}

/* The kernel copies the byte as this thread returns from the write. */
static int
finish_io_uring_read(void)
{
	struct io_uring_cqe *cqe;

	if (write(g_pipe[1], "", 1) != 1 || io_uring_wait_cqe(&g_ring, &cqe) != 0) {
		abort();
	}
	return cqe->res;
}

static void
touch(const void *byte)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	(void)*(const volatile uint8_t *)byte;
}

static void
act(enum deed deed, const struct sode_slot *slot, const void *arena)
{
	const struct sode_channel *channel = slot->channel;

	switch (deed) {
	case DEED_SURVEY_AMID_OTHERS:
		application_count_in_handler(g_io_buffer);
		application_count_in_thread(g_io_buffer);
		break;
	case DEED_SURVEY_AMID_IO_URING:
		g_survey.io_uring_result = finish_io_uring_read();
		break;
	case DEED_TOUCH_RAM_DISK:
		touch(channel->device->base.memory);
		break;
	case DEED_TOUCH_ARENA:
		touch(channel->slots[(slot - channel->slots) ^ 1].chain.arena);
		break;
	case DEED_TOUCH_UNMAPPED:
		touch(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
		break;
	default:
		break;
	}
	survey(slot, arena);
}

/* Job 0 acts, which is the leader if there are no jobs. Until then, each hop reads again. */
static uint64_t
intrude(void *unused, size_t unused_len, uint8_t *frame, size_t frame_len)
{
	uint8_t *arena = ((struct sode_frame *)frame)->base;
	struct bpf_sode *ctx = (struct bpf_sode *)arena;
	struct order *order = (void *)(arena + ((uintptr_t)ctx->scratch - SODE_ARENA_ORIGIN));

	if (order->deed != DEED_STAND_BY && ctx->job == 0 && g_slot != NULL) {
		act(order->deed, g_slot, arena);
		g_finished_round = order->round;
	}
	if (g_finished_round == order->round) {
		order->survey = g_survey;
		ctx->done = 1;
	}
	return 0;
}

ubpf_jit_ex_fn
__wrap_ubpf_compile_ex(struct ubpf_vm *vm, char **message, enum JitMode mode)
{
	return intrude;
}

static uint32_t
count_requests(const struct sode_channel *channel)
{
	uint32_t count = 0;

	for (size_t i = 0; i < SODE_SLOTS; i++) {
		count += channel->slots[i].program != NULL;
	}
	return count;
}

static uint8_t *
register_memory(void)
{
	uint8_t *memory = aligned_alloc(VALUE_2MB, VALUE_2MB);

	if (memory == NULL || spdk_mem_register(memory, VALUE_2MB) != 0) {
		abort();
	}
	return memory;
}

/* What is done on the channel's thread, before the intruder's hop. */
static void
prepare(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;
	struct spdk_iobuf_entry wait;

	/* Neither is ever returned. The first is such as the base reads into. */
	if (g_io_buffer == NULL) {
		g_io_buffer = spdk_iobuf_get(&channel->iobuf, 512, &wait, NULL);
		g_late_memory = register_memory();
	}
	g_reply_buffer = slot->io->iovs[0].iov_base;
	g_survey = (struct survey){
		.spare_leftovers =
			!spdk_mem_all_zero(channel->own_processor.spare_arena, LEFTOVER_BYTES),
		.application_keys_kept = application_keys_are_kept(),
	};
	if (order_of(slot)->deed == DEED_SURVEY_AMID_OTHERS) {
		application_jump_out_of_handler();
		g_io_buffer[0] = 0;
		application_count_in_handler(g_io_buffer);
		g_survey.handler_worked = g_io_buffer[0] == 1;
		application_count_in_thread(g_io_buffer);
		g_survey.thread_worked = g_io_buffer[0] == 2;
	} else if (order_of(slot)->deed == DEED_SURVEY_AMID_IO_URING) {
		start_io_uring_read();
	}
}

void
__wrap_sode_tasks_start(struct sode_slot *slot)
{
	const struct order *order = order_of(slot);

	if (order->deed != DEED_STAND_BY) {
		g_slot = NULL;
		if (count_requests(slot->channel) == order->company) {
			prepare(slot);
			g_slot = slot;
		}
	}
	__real_sode_tasks_start(slot);
}
