#include "perfdata/format/record.h"

#include <sys/mman.h>

enum {
	LATE_FIELDS = ~(2 * PERF_SAMPLE_STACK_USER - 1) & ~PERF_SAMPLE_IDENTIFIER,
};

void record_bytes_release(struct record_bytes *bytes)
{
	if (--bytes->users)
		return;
	free(bytes->data);
	free(bytes);
}

static unsigned count_fields(uint64_t present, uint64_t fields)
{
	return __builtin_popcountll(present & fields);
}

static uint64_t word_from_start(const struct cursor *body, unsigned words_before)
{
	struct cursor in = cursor_slice(body, 8 * words_before, 8);

	return cursor_u64(&in);
}

static uint64_t word_from_end(const struct cursor *body, unsigned words_after)
{
	struct cursor in = cursor_slice(body, body->bytes.size - 8 * (words_after + 1), 8);

	return cursor_u64(&in);
}

/* All events keep their id at the same offset in a record, so the first event tells where it is. */
static const struct event *event_of(const struct recording *recording, const struct cursor *body,
				    bool is_sample)
{
	const struct event *first = recording->events;
	uint64_t present = first->attr.sample_type, id = 0;

	if (recording->event_count == 1 || !(is_sample || first->attr.sample_id_all))
		return first;
	if (present & PERF_SAMPLE_IDENTIFIER)
		id = is_sample ? word_from_start(body, 0) : word_from_end(body, 0);
	else if (present & PERF_SAMPLE_ID && is_sample)
		id = word_from_start(body, count_fields(present, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
									 PERF_SAMPLE_TIME |
									 PERF_SAMPLE_ADDR));
	else if (present & PERF_SAMPLE_ID)
		id = word_from_end(body,
				   count_fields(present, PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID));
	return id ? table_get(&recording->event_by_id, id, 0) : first;
}

static uint64_t time_of(const struct event *event, const struct cursor *body, bool is_sample)
{
	uint64_t present = event->attr.sample_type;
	uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	uint64_t after =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

	if (!(present & PERF_SAMPLE_TIME) || !event->attr.sample_id_all)
		return 0;
	uint64_t time = is_sample ? word_from_start(body, count_fields(present, before))
				  : word_from_end(body, count_fields(present, after));

	return time == UINT64_MAX ? 0 : time;
}

struct record_task record_task(const struct recording *recording, const struct record *record)
{
	const uint64_t trailer = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	struct record_task unknown = {UNKNOWN_ID, UNKNOWN_ID, UNKNOWN_ID}, origin = unknown;
	struct cursor body = cursor_over(record->body, recording->target.swap);

	if (!record->event || !record->event->attr.sample_id_all)
		return unknown;
	uint64_t present = record->event->attr.sample_type;
	uint64_t size = UINT64_C(8) * count_fields(present, trailer);
	struct cursor in = cursor_slice(&body, body.bytes.size - size, size);

	if (present & PERF_SAMPLE_TID) {
		origin.pid = cursor_u32(&in);
		origin.tid = cursor_u32(&in);
	}
	cursor_bytes(&in, UINT64_C(8) * count_fields(present, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
								      PERF_SAMPLE_STREAM_ID));
	if (present & PERF_SAMPLE_CPU)
		origin.cpu = cursor_u32(&in);
	return in.overran ? unknown : origin;
}

uint64_t record_size(struct span bytes, bool swap)
{
	struct cursor in = cursor_over(bytes, swap);
	uint32_t type = cursor_u32(&in);

	cursor_u16(&in);
	uint64_t size = cursor_u16(&in);

	if (in.overran)
		return RECORD_HEADER_SIZE;
	if (size < RECORD_HEADER_SIZE)
		return 0;
	if (type != RECORD_AUXTRACE && type != RECORD_TRACING_DATA)
		return size;
	struct cursor body = cursor_over(cursor_bytes(&in, size - RECORD_HEADER_SIZE), swap);

	return size + min_u64(cursor_word(&body, type == RECORD_AUXTRACE ? 8 : 4), INT64_MAX);
}

struct span records_cut(struct buffer *bytes, bool swap, bool *is_stuck)
{
	size_t size = 0;
	uint64_t next;

	while ((next = record_size((struct span){bytes->data + size, bytes->size - size}, swap)) &&
	       next <= bytes->size - size)
		size += next;
	*is_stuck = !next || next > MAX_RECORD_SIZE;
	if (!size)
		return (struct span){0};
	struct span records = {memcpy(reallocate(NULL, size, 1), bytes->data, size), size};

	buffer_drop_front(bytes, size);
	return records;
}

bool record_read(const struct recording *recording, struct span bytes, struct record *record)
{
	uint64_t size = record_size(bytes, recording->target.swap);

	if (!size || size > bytes.size)
		return false;
	struct cursor in = cursor_over(bytes, recording->target.swap);

	*record = (struct record){.bytes = {bytes.data, size}, .type = cursor_u32(&in)};
	record->misc = cursor_u16(&in);
	record->body = cursor_bytes(&in, cursor_u16(&in) - RECORD_HEADER_SIZE);
	if (record->type < RECORD_FIRST_OF_TOOL && recording->events) {
		struct cursor body = cursor_over(record->body, in.swap);
		bool is_sample = record->type == PERF_RECORD_SAMPLE;

		record->event = event_of(recording, &body, is_sample);
		if (record->event)
			record->time = time_of(record->event, &body, is_sample);
	}
	return true;
}

static unsigned counter_words(uint64_t format)
{
	return 1 + count_fields(format, PERF_FORMAT_ID | FORMAT_LOST);
}

static struct span read_counters(struct cursor *in, uint64_t format)
{
	size_t start = in->offset;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;

	cursor_array(in,
		     count_fields(format,
				  PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING),
		     8);
	cursor_array(in, count, 8 * counter_words(format));
	return cursor_slice(in, start, in->offset - start).bytes;
}

static inline uint64_t word_if(struct cursor *in, uint64_t present)
{
	return present ? cursor_u64(in) : 0;
}

bool sample_counter(const struct recording *recording, const struct sample *sample, size_t index,
		    struct counter *counter)
{
	struct cursor in = cursor_over(sample->counters, recording->target.swap);
	uint64_t format = sample_attr(sample)->read_format;
	uint64_t first = cursor_u64(&in); /* a group's size, or a lone counter's value */

	if (index >= (format & PERF_FORMAT_GROUP ? first : 1))
		return false;
	word_if(&in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	word_if(&in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	cursor_array(&in, index, 8 * counter_words(format));
	counter->value = format & PERF_FORMAT_GROUP ? cursor_u64(&in) : first;
	counter->id = word_if(&in, format & PERF_FORMAT_ID);
	counter->lost = word_if(&in, format & FORMAT_LOST);
	return !in.overran;
}

static void read_branches(struct cursor *in, uint64_t branch_type, struct sample *sample)
{
	uint64_t count = cursor_u64(in);

	sample->hw_idx = word_if(in, branch_type & BRANCH_HW_INDEX);
	sample->branches = cursor_array(in, count, 24);
	if (branch_type & BRANCH_COUNTERS)
		sample->branch_counters = cursor_array(in, count, 8);
}

static void read_stack(struct cursor *in, struct sample *sample)
{
	struct span field = sample->stack = cursor_bytes(in, cursor_u64(in));

	if (!field.size)
		return;
	size_t used = sample->stack.size = min_u64(field.size, cursor_u64(in));

	sample->stack_padding = (struct span){field.data + used, field.size - used};
}

static struct span read_registers(struct cursor *in, uint64_t mask, uint64_t *abi)
{
	*abi = cursor_u64(in);
	return *abi ? cursor_array(in, __builtin_popcountll(mask), 8) : (struct span){0};
}

/* The fields that follow the stack, which few recordings have. */
static void read_late_fields(struct cursor *in, const struct perf_event_attr *attr,
			     struct sample *sample)
{
	uint64_t present = attr->sample_type;

	sample->weight = word_if(in, present & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	sample->data_src = word_if(in, present & PERF_SAMPLE_DATA_SRC);
	sample->transaction = word_if(in, present & PERF_SAMPLE_TRANSACTION);
	if (present & PERF_SAMPLE_REGS_INTR)
		sample->interrupt_registers =
			read_registers(in, attr->sample_regs_intr, &sample->interrupt_register_abi);
	sample->phys_addr = word_if(in, present & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(in, present & PERF_SAMPLE_CGROUP);
	sample->data_page_size = word_if(in, present & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(in, present & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (present & PERF_SAMPLE_AUX)
		sample->aux = cursor_bytes(in, cursor_u64(in));
}

bool record_parse_sample(const struct recording *recording, const struct record *record,
			 struct sample *sample)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct cursor in = cursor_over(record->body, recording->target.swap);
	uint64_t present = attr->sample_type;

	*sample = (struct sample){
		.event = record->event,
		.cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
		.pid = UNKNOWN_ID,
		.tid = UNKNOWN_ID,
		.cpu = UNKNOWN_ID,
		.period = attr->sample_period,
	};
	if (present & PERF_SAMPLE_IDENTIFIER)
		sample->id = cursor_u64(&in);
	if (present & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(&in);
	if (present & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(&in);
		sample->tid = cursor_u32(&in);
	}
	if (present & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(&in);
	if (present & PERF_SAMPLE_ADDR)
		sample->addr = cursor_u64(&in);
	if (present & PERF_SAMPLE_ID)
		sample->id = cursor_u64(&in);
	if (present & PERF_SAMPLE_STREAM_ID)
		sample->stream_id = cursor_u64(&in);
	if (present & PERF_SAMPLE_CPU) {
		sample->cpu = cursor_u32(&in);
		cursor_u32(&in);
	}
	if (present & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(&in);
	if (present & PERF_SAMPLE_READ)
		sample->counters = read_counters(&in, attr->read_format);
	if (present & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = cursor_array(&in, cursor_u64(&in), 8);
	if (present & PERF_SAMPLE_RAW)
		sample->raw = cursor_bytes(&in, cursor_u32(&in));
	if (present & PERF_SAMPLE_BRANCH_STACK)
		read_branches(&in, attr->branch_sample_type, sample);
	if (present & PERF_SAMPLE_REGS_USER)
		sample->registers =
			read_registers(&in, attr->sample_regs_user, &sample->register_abi);
	if (present & PERF_SAMPLE_STACK_USER)
		read_stack(&in, sample);
	if (present & LATE_FIELDS)
		read_late_fields(&in, attr, sample);
	return !in.overran;
}

uint64_t sample_register(struct target target, const struct sample *sample, unsigned number)
{
	const struct arch *arch = target.arch;
	struct cursor in = cursor_over(sample->registers, target.swap);

	if (!arch || !arch->register_count)
		return 0;
	uint64_t bit = UINT64_C(1) << arch->perf_register[number];
	uint64_t mask = sample_attr(sample)->sample_regs_user;

	cursor_array(&in, count_fields(mask, bit - 1), 8);
	return word_if(&in, mask & bit);
}

uint64_t sample_stack_pointer(struct target target, const struct sample *sample)
{
	return target.arch ? sample_register(target, sample, target.arch->stack_pointer) : 0;
}

bool record_parse_mmap(const struct recording *recording, const struct record *record,
		       struct mmap_record *mmap)
{
	struct cursor in = cursor_over(record->body, recording->target.swap);

	*mmap = (struct mmap_record){.pid = cursor_u32(&in), .protection = PROT_READ};
	mmap->tid = cursor_u32(&in);
	mmap->start = cursor_u64(&in);
	mmap->size = cursor_u64(&in);
	mmap->offset = cursor_u64(&in);
	if (record->type == PERF_RECORD_MMAP2) {
		struct cursor identity =
			cursor_over(cursor_bytes(&in, MMAP_IDENTITY_SIZE), in.swap);

		if (record->misc & MMAP_HAS_BUILD_ID) {
			mmap->id.size = min_u64(cursor_u8(&identity), BUILD_ID_MAX);
			cursor_bytes(&identity, 3);
			cursor_copy(&identity, mmap->id.bytes, mmap->id.size);
		} else {
			mmap->device = cursor_u64(&identity);
			mmap->inode = cursor_u64(&identity);
			uint64_t last = cursor_u64(&identity);

			*(last & FINGERPRINT_MARK ? &mmap->fingerprint : &mmap->generation) = last;
		}
		mmap->protection = cursor_u32(&in);
		mmap->flags = cursor_u32(&in);
	}
	mmap->path = cursor_string(&in);
	return !in.overran;
}

bool mmap_is_memory(const struct mmap_record *mmap)
{
	static const char *const prefixes[] = {"//",	      "/memfd:", "/dev/zero",
					       "/dev/ashmem", "/SYSV",	 "/anon_hugepage"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (!strncmp(mmap->path, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	if (mmap->flags & MAP_SHARED && strstr(mmap->path, DELETED_MARK))
		return true;
	/* The vDSO of a 32-bit process is not the one that we can read. */
	return mmap->path[0] != '/' &&
	       (strcmp(mmap->path, "[vdso]") != 0 || mmap->start <= UINT32_MAX);
}
