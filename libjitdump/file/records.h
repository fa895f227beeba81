/* Turns a checked description into the bytes of each file. No I/O. */
#ifndef LIBJITDUMP_FILE_RECORDS_H
#define LIBJITDUMP_FILE_RECORDS_H

#include "libjitdump/unwind/eh_frame.h"

/* What the header of a record says: its time, its function and the thread that writes it. */
struct jd_stamp {
	uint64_t time;
	uint64_t index; /* of the function, or of the engine */
	uint32_t pid;
	uint32_t tid;
};

/* Appends the function's debug, unwinding and load records, up to where its code follows. */
JD_INTERNAL void jd_put_function(struct jd_buffer *out, const struct jitdump_code *code,
				 struct jd_fdes fdes, const struct jd_stamp *stamp);
JD_INTERNAL void jd_put_move(struct jd_buffer *out, uintptr_t from, uintptr_t to, size_t length,
			     const struct jd_stamp *stamp);
/* Appends the record up to where the changed bytes follow. `length` is the function's. */
JD_INTERNAL void jd_put_patch(struct jd_buffer *out, uintptr_t start, size_t length,
			      struct jitdump_range changed, const struct jd_stamp *stamp);
/* `owner` is the index of the function whose part this is, or 0. */
JD_INTERNAL void jd_put_code_kind(struct jd_buffer *out, const struct jitdump_code *code,
				  uint64_t index, uint64_t owner);
JD_INTERNAL void jd_put_inlined_calls(struct jd_buffer *out, const struct jitdump_code *code,
				      uint64_t index);
JD_INTERNAL void jd_put_code_release(struct jd_buffer *out, uintptr_t start, size_t length,
				     const struct jd_stamp *stamp);

/* To write a record about an interpreter, call jd_begin_engine_record(), one of the four jd_put
 * calls, and jd_end_engine_record(). The first record starts `out`. */
JD_INTERNAL void jd_begin_engine_record(struct jd_buffer *out, enum jitdump_inlines_id id,
					const struct jd_stamp *stamp);
JD_INTERNAL void jd_put_interpreter(struct jd_buffer *out,
				    const struct jitdump_interpreter *interpreter);
JD_INTERNAL void jd_put_bytecode(struct jd_buffer *out, const struct jitdump_bytecode *bytecode);
JD_INTERNAL void jd_put_bytecode_moves(struct jd_buffer *out,
				       const struct jitdump_bytecode_move *moves, size_t count);
JD_INTERNAL void jd_put_bytecode_release(struct jd_buffer *out, uint64_t value, uint64_t count);
JD_INTERNAL void jd_end_engine_record(struct jd_buffer *out, size_t start);
/* Begins a further record of the first one's kind and time, and returns where it starts. */
JD_INTERNAL size_t jd_repeat_engine_header(struct jd_buffer *out);

/* These records also end with jd_end_engine_record(). */
JD_INTERNAL void jd_put_source_map(struct jd_buffer *out, const struct jitdump_source_map *map,
				   uint64_t time);
JD_INTERNAL void jd_put_thread_name(struct jd_buffer *out, uint32_t tid, const char *name,
				    uint64_t time);
JD_INTERNAL void jd_put_event(struct jd_buffer *out, const struct jitdump_event *event,
			      uint64_t time);

JD_INTERNAL void jd_put_map_line(struct jd_buffer *out, uintptr_t start, size_t length,
				 const char *name);

#endif
