#include "session/trace/decoder.h"

#include "session/trace/ipt.h"

#if HAS_LIBIPT
#include "session/trace/packets.h"
#include "session/trace/x86.h"

/* libipt tells a branch's target only by what comes next, and other events may lie between. */
#define MAX_WAITING 32
#define MOST_STEPS_AT_ONCE 3
#define SYNC_HEADER_SIZE 128 /* from a PSB to its PSBEND, at most */

struct decoder {
	struct pt_insn_decoder *libipt;
	struct span bytes;
	code_reader *read;
	void *context;
	uint8_t nominal_ratio, ratio;

	int status;
	bool in_sync, ended, enabled, in_transaction, aborting;
	uint64_t sync, next_sync; /* of the last PSB that was a step; where to look for another */
	uint64_t ticks, ip;

	struct trace_step steps[MAX_WAITING];
	size_t first, count;
	struct trace_step *open; /* the branch whose target is not known yet */

	/* Direct jumps use no trace, so a circle of them would never end. */
	struct {
		uint64_t ip, offset, jumps;
	} circle;
};

static int read_memory(uint8_t *out, size_t size, const struct pt_asid *space, uint64_t address,
		       void *context)
{
	struct decoder *decoder = context;

	(void)space;
	size = decoder->read(decoder->context, address, out, size);
	return size ? (int)size : -pte_nomap;
}

struct decoder *decoder_create(const struct trace_setup *setup, struct span bytes,
			       code_reader *read, void *context)
{
	struct decoder *decoder = allocate(1, sizeof(*decoder));
	struct pt_config config = ipt_config(bytes);

	if (setup->family) {
		config.cpu =
			(struct pt_cpu){pcv_intel, setup->family, setup->model, setup->stepping};
		ipt.cpu_errata(&config.errata, &config.cpu);
	}
	config.cpuid_0x15_eax = setup->crystal_ticks;
	config.cpuid_0x15_ebx = setup->tsc_ticks;
	config.mtc_freq = setup->mtc_frequency;
	config.nom_freq = decoder->nominal_ratio = setup->nominal_ratio;
	decoder->libipt = ipt.insn_alloc_decoder(&config);
	decoder->bytes = bytes;
	decoder->read = read;
	decoder->context = context;
	ipt.image_set_callback(ipt.insn_get_image(decoder->libipt), read_memory, decoder);
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	if (decoder)
		ipt.insn_free_decoder(decoder->libipt);
	free(decoder);
}

uint64_t decoder_offset(const struct decoder *decoder)
{
	uint64_t offset = 0;

	ipt.insn_get_offset(decoder->libipt, &offset);
	return offset;
}

static struct trace_step *add(struct decoder *decoder, enum trace_step_kind kind, uint64_t ip)
{
	struct trace_step *step =
		&decoder->steps[(decoder->first + decoder->count++) % MAX_WAITING];

	*step = (struct trace_step){kind, decoder->in_transaction ? TRACED_IN_TRANSACTION : 0, ip,
				    .ticks = decoder->ticks};
	return step;
}

static void add_values(struct decoder *decoder, enum trace_step_kind kind, uint64_t ip, uint64_t a,
		       uint64_t b, uint64_t c)
{
	memcpy(add(decoder, kind, ip)->values, (uint64_t[]){a, b, c}, 3 * sizeof(uint64_t));
}

/* Control has reached this address; 0 if it is not known. */
static void arrive(struct decoder *decoder, uint64_t ip)
{
	struct trace_step *open = decoder->open;

	decoder->ip = ip;
	decoder->open = NULL;
	if (!open)
		return;
	open->branches = ip && (!(open->flags & TRACED_CONDITIONAL) || ip != open->ip + open->size);
	open->target = open->branches ? ip : 0;
}

static void transfer(struct decoder *decoder, unsigned flags, uint64_t from, uint64_t to)
{
	arrive(decoder, from);
	struct trace_step *step = add(decoder, STEP_TRANSFER, from);

	step->flags |= TRACED_BRANCH | flags;
	step->target = decoder->ip = to;
	step->branches = true;
	decoder->enabled = !(flags & TRACED_END);
	decoder->aborting = false;
}

static void read_time(struct decoder *decoder)
{
	uint64_t ticks;

	if (!ipt.insn_time(decoder->libipt, &ticks, NULL, NULL))
		decoder->ticks = ticks;
}

static void fail(struct decoder *decoder, enum trace_fault fault, uint64_t ip)
{
	uint64_t offset = decoder_offset(decoder);

	arrive(decoder, ip);
	add(decoder, STEP_FAULT, ip)->values[0] = fault;
	decoder->in_sync = false;
	/* libipt reads ahead, and may have passed a PSB that the flow has not reached. */
	if (fault != FAULT_PACKET)
		offset -= min_u64(offset, SYNC_HEADER_SIZE);
	decoder->next_sync = max_u64(offset, decoder->sync + SYNC_SIZE);
}

static void fail_with(struct decoder *decoder, int status, uint64_t ip)
{
	switch (pt_errcode(status)) {
	case pte_eos:
		arrive(decoder, ip);
		decoder->ended = true;
		break;
	case pte_nomap:
	case pte_bad_insn:
		fail(decoder, FAULT_NO_CODE, ip);
		break;
	case pte_bad_opc:
	case pte_bad_packet:
		fail(decoder, FAULT_PACKET, ip);
		break;
	default:
		fail(decoder, FAULT_MISMATCH, ip);
	}
}

static void synchronize(struct decoder *decoder)
{
	decoder->sync = packets_find_sync(decoder->bytes, decoder->next_sync);
	decoder->ended = decoder->sync == decoder->bytes.size;
	if (decoder->ended)
		return;
	decoder->status = ipt.insn_sync_set(decoder->libipt, decoder->sync);
	decoder->in_sync = true;
	decoder->enabled = decoder->in_transaction = decoder->aborting = false;
	decoder->ip = decoder->circle.jumps = 0;
	read_time(decoder);
	add(decoder, STEP_PSB, 0)->values[0] = decoder->sync;
}

/* Each PSB repeats the processor's state, which is all that libipt shows of it. */
static void notice_sync(struct decoder *decoder)
{
	struct span read = {decoder->bytes.data, decoder_offset(decoder)};
	uint64_t last = decoder->sync;

	for (size_t at; (at = packets_find_sync(read, decoder->sync + SYNC_SIZE)) < read.size;)
		decoder->sync = at;
	if (decoder->sync != last)
		add(decoder, STEP_PSB, decoder->ip)->values[0] = decoder->sync;
}

static void disable(struct decoder *decoder, uint64_t target)
{
	struct trace_step *open = decoder->open;

	if (!open) {
		transfer(decoder, TRACED_END, decoder->ip, target);
	} else {
		arrive(decoder, target);
		open->flags |= TRACED_END;
		open->branches = true;
		open->target = target;
		open->ticks = decoder->ticks;
	}
	decoder->enabled = false;
	decoder->ip = 0;
}

static void take_transaction(struct decoder *decoder, const struct pt_event *event)
{
	bool was_in = decoder->in_transaction;

	decoder->in_transaction = event->variant.tsx.speculative;
	decoder->aborting = event->variant.tsx.aborted && !event->status_update;
	if (!event->status_update && !decoder->aborting && was_in != decoder->in_transaction)
		add(decoder, STEP_TRANSACTION, event->ip_suppressed ? 0 : event->variant.tsx.ip);
}

/* Those that leave the flow as it is. */
static void take_notice(struct decoder *decoder, const struct pt_event *event)
{
	const __typeof__(event->variant) *has = &event->variant;
	bool has_ip = !event->ip_suppressed;

	if (event->type == ptev_ptwrite)
		add_values(decoder, STEP_PTWRITE, has_ip ? has->ptwrite.ip : decoder->ip,
			   has->ptwrite.payload, has_ip, 0);
	else if (event->type == ptev_mwait)
		add_values(decoder, STEP_MWAIT, has_ip ? has->mwait.ip : decoder->ip,
			   has->mwait.hints, has->mwait.ext, 0);
	else if (event->type == ptev_pwre)
		add_values(decoder, STEP_PWRE, decoder->ip, has->pwre.state, has->pwre.sub_state,
			   has->pwre.hw);
	else if (event->type == ptev_exstop)
		add_values(decoder, STEP_EXSTOP, has_ip ? has->exstop.ip : decoder->ip, has_ip, 0,
			   0);
	else if (event->type == ptev_pwrx)
		add_values(decoder, STEP_PWRX, decoder->ip, has->pwrx.deepest, has->pwrx.last,
			   has->pwrx.interrupt | has->pwrx.store << 2 | has->pwrx.autonomous << 3);
	else if (event->type == ptev_mnt)
		add_values(decoder, STEP_MARK, decoder->ip, has->mnt.payload, 0, 0);
	else if (event->type == ptev_cbr && has->cbr.ratio != decoder->ratio)
		add_values(decoder, STEP_CBR, decoder->ip, decoder->ratio = has->cbr.ratio,
			   decoder->nominal_ratio, 0);
}

static void take_event(struct decoder *decoder, const struct pt_event *event)
{
	const __typeof__(event->variant) *has = &event->variant;
	bool has_ip = !event->ip_suppressed;

	if (event->has_tsc)
		decoder->ticks = event->tsc;
	if (event->status_update && has_ip && decoder->enabled &&
	    (event->type == ptev_exec_mode || event->type == ptev_tsx))
		arrive(decoder, event->type == ptev_tsx ? has->tsx.ip : has->exec_mode.ip);
	/* The ratio is told before the flow has reached the PSB's address. */
	if (event->status_update && (event->type == ptev_exec_mode || !decoder->enabled))
		notice_sync(decoder);
	switch (event->type) {
	case ptev_enabled:
		transfer(decoder, TRACED_BEGIN, 0, has->enabled.ip);
		break;
	case ptev_disabled:
		disable(decoder, has_ip ? has->disabled.ip : 0);
		break;
	case ptev_async_disabled:
		transfer(decoder, TRACED_END | TRACED_ASYNC, has->async_disabled.at,
			 has_ip ? has->async_disabled.ip : 0);
		decoder->ip = 0;
		break;
	case ptev_async_branch:
		transfer(decoder,
			 decoder->aborting ? TRACED_ABORT
					   : TRACED_CALL | TRACED_ASYNC | TRACED_INTERRUPT,
			 has->async_branch.from, has_ip ? has->async_branch.to : 0);
		break;
	case ptev_overflow:
		add(decoder, STEP_FAULT, decoder->ip)->values[0] = FAULT_OVERFLOW;
		arrive(decoder, 0);
		decoder->enabled = false;
		break;
	case ptev_tsx:
		take_transaction(decoder, event);
		break;
	default:
		take_notice(decoder, event);
	}
}

static unsigned flags_of(const struct pt_insn *insn)
{
	switch (insn->iclass) {
	case ptic_call:
		return TRACED_BRANCH | TRACED_CALL;
	case ptic_return:
		return TRACED_BRANCH | TRACED_RETURN;
	case ptic_cond_jump:
		return TRACED_BRANCH | TRACED_CONDITIONAL;
	case ptic_jump:
	case ptic_far_jump:
		return TRACED_BRANCH;
	case ptic_far_call:
	case ptic_far_return: {
		unsigned far = x86_far_flags(insn->raw, insn->size);
		bool calls = insn->iclass == ptic_far_call || far == TRACED_VM_ENTRY;

		return TRACED_BRANCH | far | (calls ? TRACED_CALL : TRACED_RETURN);
	}
	default:
		return 0;
	}
}

/* Brent's method: the place to meet again is taken anew at each power of two. */
static bool closes_circle(struct decoder *decoder, const struct pt_insn *insn)
{
	if (insn->iclass != ptic_jump && insn->iclass != ptic_call) {
		decoder->circle.jumps = 0;
		return false;
	}
	uint64_t offset = decoder_offset(decoder), jumps = decoder->circle.jumps;

	if (offset != decoder->circle.offset)
		jumps = 0;
	if (jumps && insn->ip == decoder->circle.ip)
		return true;
	decoder->circle.offset = offset;
	decoder->circle.jumps = ++jumps;
	if (!(jumps & (jumps - 1)))
		decoder->circle.ip = insn->ip;
	return false;
}

static void take_instruction(struct decoder *decoder)
{
	bool at_end = decoder->status & pts_eos;
	struct pt_insn insn = {0};

	decoder->status = ipt.insn_next(decoder->libipt, &insn, sizeof(insn));
	if (at_end) { /* nothing says that it ran */
		fail_with(decoder, -pte_eos, insn.ip);
		return;
	}
	if (insn.ip && !decoder->enabled)
		transfer(decoder, TRACED_BEGIN, 0, insn.ip);
	if (decoder->status < 0) {
		fail_with(decoder, decoder->status, insn.ip);
		return;
	}
	unsigned flags = flags_of(&insn);

	if (flags && closes_circle(decoder, &insn)) {
		fail(decoder, FAULT_LOOP, insn.ip);
		return;
	}
	arrive(decoder, insn.ip);
	if (flags)
		read_time(decoder);
	struct trace_step *step = add(decoder, STEP_INSTRUCTION, insn.ip);

	step->flags |= flags;
	step->size = min_u64(insn.size, MAX_INSTRUCTION_SIZE);
	memcpy(step->bytes, insn.raw, MAX_INSTRUCTION_SIZE);
	decoder->open = flags ? step : NULL;
}

static void decode(struct decoder *decoder)
{
	struct pt_event event;

	if (!decoder->in_sync) {
		synchronize(decoder);
	} else if (decoder->status < 0) {
		fail_with(decoder, decoder->status, 0);
	} else if (decoder->status & pts_event_pending) {
		decoder->status = ipt.insn_event(decoder->libipt, &event, sizeof(event));
		decoder->circle.jumps = 0;
		if (decoder->status >= 0)
			take_event(decoder, &event);
	} else {
		take_instruction(decoder);
	}
}

bool decoder_peek(struct decoder *decoder, uint64_t *ticks)
{
	while (!decoder->count && !decoder->ended)
		decode(decoder);
	*ticks = decoder->steps[decoder->first].ticks;
	return decoder->count;
}

void decoder_take(struct decoder *decoder, struct trace_step *step)
{
	const struct trace_step *first = &decoder->steps[decoder->first];

	while (decoder->open == first && decoder->count + MOST_STEPS_AT_ONCE <= MAX_WAITING)
		decode(decoder);
	if (decoder->open == first)
		decoder->open = NULL;
	*step = *first;
	decoder->first = (decoder->first + 1) % MAX_WAITING;
	decoder->count--;
}
#else
struct decoder *decoder_create(const struct trace_setup *setup, struct span bytes,
			       code_reader *read, void *context)
{
	(void)setup, (void)bytes, (void)read, (void)context;
	return NULL;
}

void decoder_destroy(struct decoder *decoder)
{
	(void)decoder;
}

bool decoder_peek(struct decoder *decoder, uint64_t *ticks)
{
	*ticks = decoder_offset(decoder);
	return false;
}

void decoder_take(struct decoder *decoder, struct trace_step *step)
{
	(void)decoder, (void)step;
}

uint64_t decoder_offset(const struct decoder *decoder)
{
	(void)decoder;
	return 0;
}
#endif
