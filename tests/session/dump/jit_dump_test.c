/* Loads, moves, unwinding data and damage. */
#include "session/search/dump_names.h"
#include "tests/session/dump/jit_fixture.h"

static bool has_cfi(struct fixture *f, size_t i)
{
	return jit_function_eh_frame(&f->functions[i]).size;
}

/* Three functions, with records of every kind. Notes where each function's last record ends. */
static void add_everything(struct fixture *f, size_t ends[3])
{
	ADD_DEBUG(f, 0x1000, AT(0, 1, "a.js"), AT(9, 2, "a.js"));
	add_usual_unwinding(f, 0x1000, 21);
	add_load(f, "first", 0x1000, 21);
	ends[0] = f->bytes.size;
	add_record(f, JITDUMP_CODE_CLOSE, NULL, 0);
	ADD_RECORD(f, 99, 1, 2);
	add_load(f, "second", 0x2000, 0);
	ends[1] = f->bytes.size;
	add_move(f, 0, 0x1000, 0x3003);
	ends[2] = f->bytes.size;
}

static void both_byte_orders(void **state)
{
	(void)state;
	for (int swap = 0; swap < 2; swap++) {
		AUTO(fixture_deinit) struct fixture f = fixture_start(swap);
		size_t ends[3];

		add_everything(&f, ends);
		buffer_patch(&f.bytes, 32, swap ? JITDUMP_FLAG_ARCH_TIMESTAMP : 0, 8);
		open_dump(&f, 3);
		const struct genelf_function *load = jit_function_describe(&f.functions[0]);
		const struct genelf_function *move = jit_function_describe(&f.functions[2]);

		assert_int_equal(jit_dump_counts_cycles(f.dump), swap);
		assert_string_equal(f.functions[1].name, "second");
		assert_int_equal(f.functions[1].index, 1);
		assert_int_equal(f.functions[1].time, 6);
		assert_int_equal(f.functions[1].pid, DUMP_PID);
		assert_false(has_cfi(&f, 1));
		assert_string_equal(move->name, "first");
		assert_int_equal(move->address, 0x3003);
		assert_int_equal(move->code.size, 21);
		assert_int_equal(move->line_count, 2);
		assert_int_equal(move->lines[1].offset, 9);
		assert_true(has_cfi(&f, 2));
		assert_memory_equal(move->eh_frame.data, load->eh_frame.data, load->eh_frame.size);
		assert_int_equal(f.warning_count, 0);
	}
}

static void cut_at_every_byte(void **state)
{
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);
	size_t ends[3], start = 40, next = 40;

	(void)state;
	add_everything(&f, ends);
	assert_refused(try_open(&f, 0), DUMP_PATH ": the dump is empty");
	for (size_t cut = 1; cut < 40; cut++)
		assert_refused(try_open(&f, cut), "inside its header");
	for (size_t cut = 40; cut <= f.bytes.size; cut++) {
		assert_success(try_open(&f, cut));
		assert_int_equal(f.count, (cut >= ends[0]) + (cut >= ends[1]) + (cut >= ends[2]));
		assert_all_build(&f);
		if (cut == next) {
			struct cursor in = cursor_over(buffer_span(&f.bytes), false);

			cursor_bytes(&in, cut + 4);
			start = cut;
			next += cursor_u32(&in);
			assert_int_equal(f.warning_count, 0);
			continue;
		}
		AUTO_FREE char *where = format_string("at offset %zu,", start);

		assert_one_warning(&f, where);
	}
}

static void every_byte_damaged(void **state)
{
	static const uint8_t flips[] = {1, 4, 0x40, 0x80, 0xff};
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);
	size_t ends[3];

	(void)state;
	add_everything(&f, ends);
	for (size_t n = 0; n < f.bytes.size * COUNT_OF(flips); n++) {
		size_t at = n / COUNT_OF(flips);

		f.bytes.data[at] ^= flips[n % COUNT_OF(flips)];
		struct error *err = try_open(&f, f.bytes.size);

		assert_true(!err || (at < 12 && strstr(err->message, DUMP_PATH)));
		error_destroy(err);
		assert_all_build(&f);
		assert_true(at < ends[0] || !strcmp(f.functions[0].name, "first") ||
			    !strcmp(f.functions[1].name, "first"));
		f.bytes.data[at] ^= flips[n % COUNT_OF(flips)];
	}
}

static void garbage_tail(void **state)
{
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);

	(void)state;
	add_load(&f, "kept", 0x1000, 4);
	for (int byte = 0; byte < 256; byte += 85) {
		buffer_fill(&f.bytes, byte, 100);
		open_dump(&f, 1);
		assert_one_warning(&f, "no record at offset 105");
		f.bytes.size -= 100;
	}
}

static void odd_loads(void **state)
{
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);

	(void)state;
	add_load_without_code(&f, "absent", 0x1000, 5000);
	add_load(&f, "", 0x2000, 4);
	extend(&f, "\0\0\0", 3);
	add_load_without_code(&f, "padded name", 0x3000, 4);
	extend(&f, "\0\0code", 6);
	add_usual_unwinding(&f, 0x4000, 8);
	add_load_without_code(&f, "short", 0x4000, 8);
	extend(&f, "code", 4);
	add_load(&f, "after", 0x4000, 8);
	add_load(&f, "wraps", UINT64_MAX - 2, 8);
	add_load_without_code(&f, "huge", 0x5000, UINT64_C(1) << 40);
	open_dump(&f, 4);
	assert_int_equal(f.functions[0].code.size, 5000);
	assert_int_equal(f.functions[0].code.data[4999], 0);
	assert_string_equal(f.functions[1].name, "unnamed_1");
	assert_memory_equal(f.functions[1].code.data, "\x90\x90\x90\x90", 4);
	assert_memory_equal(f.functions[2].code.data, "code", 4);
	assert_false(has_cfi(&f, 3));
	assert_one_warning(&f, "less code than it claims");
}

static void moves_find_their_loads_and_times_are_sorted(void **state)
{
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);
	static const char *const names[] = {"c", "a", "a", "b", "a", "b", "c"};

	(void)state;
	f.time = 100;
	add_load(&f, "a", 0x1000, 4);
	add_move(&f, 0, 0x1000, 0x1100);
	f.next_index = 0;
	add_load(&f, "b", 0x2000, 4);
	add_move(&f, 0, 0x1100, 0x1200); /* the index is not unique */
	add_move(&f, 9, 0x2000, 0x2100); /* the index is wrong */
	f.time = 0;
	add_load(&f, "c", 0x3000, 4);
	f.time = 104;
	add_move(&f, 1, 0, 0x3100); /* the old address is wrong */
	add_move(&f, 9, 0x9000, 0x9100);
	open_dump(&f, COUNT_OF(names));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_string_equal(f.functions[i].name, names[i]);
	assert_one_warning(&f, "names no earlier load");
}

static void header_first_and_header_only(void **state)
{
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);

	(void)state;
	add_usual_unwinding(&f, 0x1000, 100);
	add_load(&f, "usual", 0x1000, 100);
	for (int gap = 0; gap <= 20; gap += 20) {
		AUTO(frames_deinit)
		struct frames frames = frames_for(fixture_target(&f), 0x1000, 100);

		frames.address += gap;
		add_fde(&frames, 0x1000, 100,
			BYTES(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16));
		add_unwinding(&f, buffer_span(&frames.bytes), true);
		add_load(&f, "header first", 0x1000, 100);
	}
	add_load(&f, "no record", 0x1000, 100);
	add_unwinding(&f, (struct span){0}, false);
	add_load(&f, "header only", 0x1000, 100);
	open_dump(&f, 5);
	struct span usual = jit_function_eh_frame(&f.functions[0]);

	for (size_t i = 0; i < 5; i++)
		assert_int_equal(has_cfi(&f, i), i < 3);
	for (size_t i = 1; i < 3; i++)
		assert_memory_equal(jit_function_eh_frame(&f.functions[i]).data, usual.data,
				    usual.size);
	assert_int_equal(f.warning_count, 0);
}

static void one_unwinding_record_for_an_object(void **state)
{
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);
	const uint64_t code = 0x7f0000001000;
	AUTO(frames_deinit) struct frames frames = frames_for(fixture_target(&f), code, 0x5000);

	(void)state;
	add_fde(&frames, code + 32, 8, (struct span){0});
	add_fde(&frames, code, 8, (struct span){0});
	ADD_RECORD(&f, JITDUMP_UNWINDING_INFO, frames.bytes.size + 12, 12, 0);
	extend(&f, "\x01\x0c\xff\xff", 4);
	buffer_uint(&f.bytes, frames.address, 8);
	extend(&f, frames.bytes.data, frames.bytes.size);
	for (int i = 0; i < 3; i++)
		add_load(&f, "function", code + 16 * i, 8);
	open_dump(&f, 3);
	assert_true(has_cfi(&f, 0) && !has_cfi(&f, 1) && has_cfi(&f, 2));
	assert_int_equal(f.warning_count, 0);
}

static void malformed_cfi_is_dropped_with_one_warning(void **state)
{
	AUTO(fixture_deinit) struct fixture f = fixture_start(false);
	size_t dropped = 0;

	(void)state;
	add_usual_unwinding(&f, 0x1000, 64);
	size_t start = f.record + sizeof(struct jitdump_unwinding_record), end = f.bytes.size - 20;

	add_load(&f, "named", 0x1000, 64);
	size_t size = f.bytes.size - 40;

	buffer_reserve(&f.bytes, size);
	buffer_bytes(&f.bytes, f.bytes.data + 40, size);
	for (size_t n = 8 * start; n < 8 * end; n++) {
		f.bytes.data[n / 8] = f.bytes.data[n / 8 + size] ^= 1 << n % 8;
		open_dump(&f, 2);
		assert_all_build(&f);
		assert_string_equal(f.functions[0].name, "named");
		if (has_cfi(&f, 0))
			assert_int_equal(f.warning_count, 0);
		else
			assert_one_warning(&f, "unwinding data of named at offset 40");
		dropped += !has_cfi(&f, 0);
		f.bytes.data[n / 8] = f.bytes.data[n / 8 + size] ^= 1 << n % 8;
	}
	assert_true(dropped > 4 * (end - start));
}

static void only_the_name_of_a_dump_has_a_pid(void **state)
{
	(void)state;
	assert_int_equal(dump_name_pid("/tmp/jit-12.dump"), 12);
	assert_int_equal(dump_name_pid("/tmp/jit-12-34-Ab0"), 34);
	assert_int_equal(dump_name_pid("/tmp/log-12.dump"), 0);
	assert_int_equal(dump_name_pid("/tmp/\0pid12"), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_byte_orders),
		cmocka_unit_test(cut_at_every_byte),
		cmocka_unit_test(every_byte_damaged),
		cmocka_unit_test(garbage_tail),
		cmocka_unit_test(odd_loads),
		cmocka_unit_test(moves_find_their_loads_and_times_are_sorted),
		cmocka_unit_test(header_first_and_header_only),
		cmocka_unit_test(one_unwinding_record_for_an_object),
		cmocka_unit_test(malformed_cfi_is_dropped_with_one_warning),
		cmocka_unit_test(only_the_name_of_a_dump_has_a_pid),
	};

	return RUN_TESTS(tests, argc, argv);
}
