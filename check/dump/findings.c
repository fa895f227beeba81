#include "check/dump/findings.h"

#define WHOLE_DUMP "every function: perf rejects the dump"

const struct dump_rule dump_rules[RULE_COUNT] = {
	[RULE_MAGIC] = {"magic", true, "a dump begins with the 32-bit number 0x4A695444",
			WHOLE_DUMP, "write the 40-byte header first, in the machine's byte order"},
	[RULE_VERSION] = {"version", true, "the header's version is 1", WHOLE_DUMP,
			  "write 1, although the specification's title says 2"},
	[RULE_HEADER_SIZE] =
		{"header-size", true,
		 "the header's total_size is the offset of the first record, at least 40",
		 "every function: readers look for records in the wrong place",
		 "write the size of the header, 40"},
	[RULE_FLAGS] = {"flags", true,
			"the header's only flag is bit 0, for times from the cycle counter",
			WHOLE_DUMP, "clear the other bits"},
	[RULE_CUT_OFF] = {"cut-off", true, "a dump ends after a whole record",
			  "the functions from here on",
			  "write a function's records in one call, and flush any buffer before "
			  "exit and fork"},
	[RULE_RECORD_SIZE] =
		{"record-size", true,
		 "records follow one another, and total_size counts the 16-byte record header",
		 "the functions from here on",
		 "correct total_size, also of the record before, and let one thread write at a "
		 "time"},
	[RULE_FIELD_SIZE] = {"field-size", true,
			     "a record holds all that its sizes and counts claim",
			     "this record; perf may read the next one's bytes for it, or crash",
			     "compute total_size from what is written"},
	[RULE_REPEATED_INDEX] = {"repeated-index", true, "each load has a code_index of its own",
				 "the earlier function: perf overwrites its file, and its samples "
				 "get the later name",
				 "count the loads with one counter for the whole process"},
	[RULE_UNKNOWN_MOVE] = {"unknown-move", true,
			       "a move has the code_index and size of an earlier load",
			       "the function's name at its new address",
			       "repeat the load's code_index and code_size, or write a new load"},
	[RULE_MALFORMED_CFI] =
		{"malformed-cfi", true, "unwinding data is a valid .eh_frame",
		 "the callers of this function",
		 "compare with what jitperf dump decodes, or use libjitdump's CFI builder"},
	[RULE_FDE_MISSES] = {"fde-misses", true,
			     "an FDE points at its code, from tables that lie code_size, rounded "
			     "up to 8, after the code's start",
			     "the callers of this function",
			     "make pc_begin relative: minus the rounded code size, minus that "
			     "field's offset in .eh_frame"},
	[RULE_FDE_COVERAGE] =
		{"fde-coverage", true,
		 "the FDEs cover the code from its first byte to its last, and no other",
		 "the callers of samples in the part that is left out",
		 "start the FDE at the code, and give it code_size as its range"},
	[RULE_SEARCH_TABLE] =
		{"search-table", true,
		 ".eh_frame_hdr lists each FDE, as two 32-bit offsets from the header's start",
		 "the callers of this function in perf, which finds FDEs through the table",
		 "end the data with the bytes 01 1B 03 3B, the offset of .eh_frame, the count and "
		 "the table"},
	[RULE_INTERPRETER_RECORD] =
		{"interpreter-record", true,
		 "the side file's records about interpreters, released code and events are whole "
		 "and consistent",
		 "from here on, the names of the interpreted functions that were described before",
		 "compare with what jitperf dump decodes, or use libjitdump's calls"},

	[RULE_DUMP_NAME] = {"dump-name", false, "a dump is named jit-PID.dump",
			    "every function in perf, which ignores other names",
			    "use the process's id, in decimal, and nothing else"},
	[RULE_MACHINE] = {"machine", false, "the header's elf_mach is the code's ELF machine",
			  "nothing in perf; other readers cannot decode the code",
			  "write 62 for x86-64, or 183 for AArch64"},
	[RULE_CLOCK] = {"clock", false, "record times are CLOCK_MONOTONIC nanoseconds",
			"names: functions appear after their samples, or all at once",
			"use clock_gettime(CLOCK_MONOTONIC)"},
	[RULE_TIME_ORDER] = {"time-order", false, "times do not run backwards",
			     "right names where an address is reused",
			     "read the clock while holding the lock that guards the write"},
	[RULE_UNKNOWN_RECORD] = {"unknown-record", false, "record ids are 0 to 4",
				 "nothing, but perf warns about each",
				 "keep private data in another file"},
	[RULE_AFTER_CLOSE] = {"after-close", false, "the close record is the last",
			      "the functions from here on in perf",
			      "write it when the last engine stops, or not at all"},
	[RULE_ORPHAN] = {"orphan", false, "a debug or unwinding record is followed by its load",
			 "these lines or unwinding data; perf gives them to the next function",
			 "write them just before the load, with its code_addr"},
	[RULE_PAIRING] = {"pairing", false,
			  "no other function's records come between a debug record and its load",
			  "right lines in perf, which pairs by position",
			  "write each function's records together"},
	[RULE_PADDED_LOAD] = {"padded-load", false, "a load ends with its code",
			      "right disassembly: readers disagree about where the code is",
			      "do not pad loads; records need no alignment"},
	[RULE_LINE_BIAS] = {"line-bias", false, "line addresses are the code's own",
			    "right lines in perf, where they land 64 bytes late",
			    "stop adding 0x40, which perf once needed"},
	[RULE_LINE_RANGE] = {"line-range", false, "line addresses lie inside the code",
			     "these lines",
			     "give absolute addresses, from code_addr to code_addr + code_size"},
	[RULE_LINE_FILE] = {"line-file", false, "a line entry ends with a file name and one NUL",
			    "this function's lines in perf",
			    "keep the name alive until it is written; for Node, use the V8 agent"},
	[RULE_TABLE_ORDER] = {"table-order", false,
			      ".eh_frame comes first in unwinding data, and its header last",
			      "the callers of these functions in perf",
			      "use this order, although the specification gives the other"},
	[RULE_MAPPED_SIZE] = {"mapped-size", false, "mapped_size is 0, or at least unwinding_size",
			      "the callers of this function after perf's inject",
			      "reserve unwinding_size bytes after the code and say so, or write 0"},
	[RULE_OVERLAP] = {"overlap", false,
			  "no function lies in the mapped_size bytes after another",
			  "names or callers after perf's inject, where the later mapping wins",
			  "reserve that room, or write 0 and use jitperf inject"},
	[RULE_INLINES] = {"inlines", false, "the side file is sound and belongs to the dump",
			  "inlined calls and interpreted functions",
			  "keep the .inlines file that was written with the dump"},
	[RULE_INTERPRETER_ORDER] = {"interpreter-order", false,
				    "times in the side file do not run backwards",
				    "right names where a value is reused",
				    "read the clock while holding the lock that guards the write"},
	[RULE_NO_INTERPRETER] = {"no-interpreter", false,
				 "an engine that describes bytecode also describes its interpreter",
				 "the names of its functions, unless a parent process described it",
				 "call jitdump_write_interpreter() with the same writer"},
};

void findings_deinit(struct findings *findings)
{
	for (size_t i = 0; i < findings->list.count; i++)
		free(findings->list.items[i].detail);
	free(findings->list.items);
}

void findings_add(struct findings *findings, enum rule_id rule, uint64_t offset, char *detail)
{
	array_push(&findings->list, (struct finding){rule, offset, detail, findings->list.count});
	++*(dump_rules[rule].is_error ? &findings->errors : &findings->warnings);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->rule != b->rule)
		return compare_u64(a->rule, b->rule);
	return a->offset != b->offset ? compare_u64(a->offset, b->offset)
				      : compare_u64(a->number, b->number);
}

void findings_sort(struct findings *findings)
{
	array_sort(&findings->list, compare_findings);
}
