#include "report/export/sqlite/schema.h"

#define HEX(address) "printf('%x', " address ")"
#define IPC(row)                                                                                   \
	"CASE " row ".cyc_count WHEN 0 THEN 0.0 ELSE round(1.0 * " row ".insn_count / " row        \
	".cyc_count, 2) END AS IPC"
#define SIDE "CASE WHEN m.id = 0 THEN 'unknown' WHEN m.pid = -1 THEN 'host' ELSE 'guest' END"

/* The views use LEFT JOIN, which SQLite skips when a query uses none of its columns. */
/* clang-format off */
const struct table_schema schema[TABLE_COUNT] = {
	[TABLE_EVENTS] = {.name = "selected_events", "name varchar(80)", "'unknown'"},
	[TABLE_MACHINES] = {
		.name = "machines", "pid integer, root_dir varchar(4096)", "0, 'unknown'",
		"SELECT m.*, " SIDE " AS host_or_guest FROM machines m",
	},
	[TABLE_THREADS] = {
		.name = "threads", "machine_id bigint, process_id bigint, pid integer, tid integer",
		"0, 0, -1, -1",
		"SELECT t.id, t.machine_id, " SIDE " AS host_or_guest, t.process_id, t.pid, t.tid "
		"FROM threads t LEFT JOIN machines m ON m.id = t.machine_id",
	},
	[TABLE_COMMS] = {
		.name = "comms",
		"comm varchar(16), c_thread_id bigint, c_time bigint, exec_flag boolean, "
		"has_calls boolean",
		"'unknown', 0, 0, 0, 0",
	},
	[TABLE_COMM_THREADS] = {
		.name = "comm_threads", "comm_id bigint, thread_id bigint",
		.view = "SELECT l.comm_id, c.comm AS command, l.thread_id, t.pid, t.tid "
		"FROM comm_threads l LEFT JOIN comms c ON c.id = l.comm_id "
		"LEFT JOIN threads t ON t.id = l.thread_id",
	},
	[TABLE_DSOS] = {
		.name = "dsos",
		"machine_id bigint, short_name varchar(256), long_name varchar(4096), "
		"build_id varchar(64)",
		"0, 'unknown', 'unknown', ''",
		"SELECT d.id, d.machine_id, " SIDE " AS host_or_guest, d.short_name, d.long_name, "
		"d.build_id FROM dsos d LEFT JOIN machines m ON m.id = d.machine_id",
	},
	[TABLE_SYMBOLS] = {
		.name = "symbols",
		"dso_id bigint, sym_start bigint, sym_end bigint, binding integer, "
		"name varchar(2048)",
		"0, 0, 0, 0, 'unknown'",
		"SELECT y.id, y.name, d.short_name AS dso, y.dso_id, y.sym_start, y.sym_end, "
		"CASE y.binding WHEN 0 THEN 'local' WHEN 1 THEN 'global' ELSE 'weak' END AS binding "
		"FROM symbols y LEFT JOIN dsos d ON d.id = y.dso_id",
	},
	[TABLE_BRANCH_TYPES] = {.name = "branch_types", "name varchar(80)", "'no branch'"},
	[TABLE_SAMPLES] = {
		.name = "samples",
		"evsel_id bigint, machine_id bigint, thread_id bigint, comm_id bigint, "
		"dso_id bigint, symbol_id bigint, sym_offset bigint, ip bigint, time bigint, "
		"cpu integer, to_dso_id bigint, to_symbol_id bigint, to_sym_offset bigint, "
		"to_ip bigint, period bigint, weight bigint, transaction_ bigint, data_src bigint, "
		"branch_type integer, in_tx boolean, call_path_id bigint, insn_count bigint, "
		"cyc_count bigint, flags integer",
		"0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0",
		"SELECT s.id, s.time, s.cpu, t.pid, t.tid, c.comm AS command, e.name AS event, "
		HEX("s.ip") " AS ip_hex, y.name AS symbol, s.sym_offset, "
		"d.short_name AS dso_short_name, " HEX("s.to_ip") " AS to_ip_hex, "
		"ty.name AS to_symbol, s.to_sym_offset, td.short_name AS to_dso_short_name, "
		"b.name AS branch_type_name, s.in_tx, s.insn_count, s.cyc_count, " IPC("s") ", "
		"s.flags FROM samples s LEFT JOIN threads t ON t.id = s.thread_id "
		"LEFT JOIN comms c ON c.id = s.comm_id "
		"LEFT JOIN selected_events e ON e.id = s.evsel_id "
		"LEFT JOIN symbols y ON y.id = s.symbol_id LEFT JOIN dsos d ON d.id = s.dso_id "
		"LEFT JOIN symbols ty ON ty.id = s.to_symbol_id "
		"LEFT JOIN dsos td ON td.id = s.to_dso_id "
		"LEFT JOIN branch_types b ON b.id = s.branch_type",
	},
	[TABLE_CALL_PATHS] = {
		.name = "call_paths", "parent_id bigint, symbol_id bigint, ip bigint", "0, 0, 0",
		"SELECT p.id, " HEX("p.ip") " AS ip, p.symbol_id, y.name AS symbol, y.dso_id, "
		"d.short_name AS dso_short_name, p.parent_id, " HEX("up.ip") " AS parent_ip, "
		"up.symbol_id AS parent_symbol_id, uy.name AS parent_symbol, "
		"uy.dso_id AS parent_dso_id, ud.short_name AS parent_dso_short_name "
		"FROM call_paths p LEFT JOIN symbols y ON y.id = p.symbol_id "
		"LEFT JOIN dsos d ON d.id = y.dso_id LEFT JOIN call_paths up ON up.id = p.parent_id "
		"LEFT JOIN symbols uy ON uy.id = up.symbol_id LEFT JOIN dsos ud ON ud.id = uy.dso_id",
		"CREATE INDEX call_paths_by_parent ON call_paths (parent_id)",
	},
	[TABLE_CALLS] = {
		.name = "calls",
		"thread_id bigint, comm_id bigint, call_path_id bigint, call_time bigint, "
		"return_time bigint, branch_count bigint, call_id bigint, return_id bigint, "
		"parent_call_path_id bigint, flags integer, parent_id bigint, insn_count bigint, "
		"cyc_count bigint",
		"0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0",
		"SELECT k.id, k.thread_id, t.pid, t.tid, c.comm AS command, k.call_path_id, "
		HEX("p.ip") " AS ip, p.symbol_id, y.name AS symbol, k.call_time, k.return_time, "
		"k.return_time - k.call_time AS elapsed_time, k.branch_count, k.insn_count, "
		"k.cyc_count, " IPC("k") ", k.call_id, k.return_id, "
		"CASE k.flags WHEN 0 THEN '' WHEN 1 THEN 'no call' WHEN 2 THEN 'no return' "
		"WHEN 3 THEN 'no call/return' WHEN 6 THEN 'jump' ELSE k.flags END AS flags, "
		"k.parent_call_path_id, k.parent_id "
		"FROM calls k LEFT JOIN threads t ON t.id = k.thread_id "
		"LEFT JOIN comms c ON c.id = k.comm_id "
		"LEFT JOIN call_paths p ON p.id = k.call_path_id "
		"LEFT JOIN symbols y ON y.id = p.symbol_id",
		"CREATE INDEX calls_by_parent_path ON calls (parent_call_path_id);"
		"CREATE INDEX calls_by_parent ON calls (parent_id)",
	},
	[TABLE_SWITCHES] = {
		.name = "context_switches",
		"machine_id bigint, time bigint, cpu integer, thread_out_id bigint, "
		"comm_out_id bigint, thread_in_id bigint, comm_in_id bigint, flags integer",
		.view = "SELECT w.id, w.machine_id, w.time, w.cpu, ot.pid AS pid_out, "
		"ot.tid AS tid_out, oc.comm AS comm_out, it.pid AS pid_in, it.tid AS tid_in, "
		"ic.comm AS comm_in, CASE w.flags WHEN 0 THEN 'in' WHEN 1 THEN 'out' "
		"WHEN 3 THEN 'out preempt' ELSE w.flags END AS flags FROM context_switches w "
		"LEFT JOIN threads ot ON ot.id = w.thread_out_id "
		"LEFT JOIN comms oc ON oc.id = w.comm_out_id "
		"LEFT JOIN threads it ON it.id = w.thread_in_id "
		"LEFT JOIN comms ic ON ic.id = w.comm_in_id",
		.only_with_rows = true,
	},

	[TABLE_TIERS] = {.name = "tiers", "name text", "'unknown'"},
	[TABLE_SYMBOL_TIERS] = {
		.name = "symbol_tiers", "tier_id integer, function text, inlined boolean", "0, 'unknown', 0",
		"SELECT y.id, y.name AS symbol, x.function, r.name AS tier, x.inlined "
		"FROM symbol_tiers x LEFT JOIN symbols y ON y.id = x.id "
		"LEFT JOIN tiers r ON r.id = x.tier_id",
	},
	[TABLE_FILES] = {.name = "source_files", "path text", "'unknown'"},
	[TABLE_PATH_LINES] = {
		.name = "call_path_lines", "file_id bigint, line integer",
		.view = "SELECT l.id, f.path AS file, l.line "
		"FROM call_path_lines l LEFT JOIN source_files f ON f.id = l.file_id",
	},
	[TABLE_JIT_CODE] = {
		.name = "jit_code",
		"dso_id bigint, symbol_id bigint, thread_id bigint, time bigint, address bigint, "
		"size bigint",
		.view = "SELECT j.id, j.time, t.pid, t.tid, " HEX("j.address") " AS address_hex, "
		"j.size, j.symbol_id, y.symbol, y.function, y.tier FROM jit_code j "
		"LEFT JOIN threads t ON t.id = j.thread_id "
		"LEFT JOIN symbol_tiers_view y ON y.id = j.symbol_id",
		.indexes = "CREATE INDEX jit_code_by_symbol ON jit_code (symbol_id)",
	},
	[TABLE_JIT_LINES] = {
		.name = "jit_lines",
		"symbol_id bigint, start_offset bigint, end_offset bigint, file_id bigint, "
		"line integer",
		.view = "SELECT l.id, l.symbol_id, y.name AS symbol, l.start_offset, l.end_offset, "
		"f.path AS file, l.line FROM jit_lines l LEFT JOIN symbols y ON y.id = l.symbol_id "
		"LEFT JOIN source_files f ON f.id = l.file_id",
		.indexes = "CREATE INDEX jit_lines_by_symbol ON jit_lines (symbol_id, start_offset)",
	},
	[TABLE_JIT_EVENTS] = {
		.name = "jit_events",
		"process_id bigint, thread_id bigint, time bigint, duration bigint, kind text, "
		"name text, symbol_id bigint, function text, file_id bigint, line integer, "
		"detail text",
		.view = "SELECT e.id, e.time, e.duration, p.pid, t.tid, e.kind, e.name, e.function, "
		"f.path AS file, e.line, e.detail FROM jit_events e "
		"LEFT JOIN threads p ON p.id = e.process_id "
		"LEFT JOIN threads t ON t.id = e.thread_id "
		"LEFT JOIN source_files f ON f.id = e.file_id",
	},
};
/* clang-format on */
