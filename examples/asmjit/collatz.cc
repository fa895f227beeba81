/*
 * usage: collatz [COUNT]
 *
 * A JIT on asmjit, for x86-64, which counts the steps of the Collatz sequences of 1 to COUNT. It
 * compiles `steps` quickly, runs it, compiles it again with a cold part, and patches the call in
 * `total`. It gives no CFI: jitperf derives the rules from the code.
 *
 * It writes a dump only under `jitperf record`, or if JITDUMP_ENABLE is 1.
 */
#include <asmjit/x86.h>
#include <jitdump.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace asmjit;
using namespace asmjit::x86;

/* ---- What the profiler is told ---- */

static jitdump_writer *writer;

/* The program runs on, whatever goes wrong with its profile. */
static void check(int error)
{
	if (error)
		fprintf(stderr, "collatz: cannot write the dump: %s\n", jitdump_explain(error));
}

static void open_profile()
{
	jitdump_options options = {};

	options.size = sizeof(options);
	options.flags = JITDUMP_IF_PROFILED;
	check(jitdump_open(&options, &writer));
}

static void describe(const char *name, jitdump_tier tier, const void *start, size_t length,
		     const void *part_of)
{
	jitdump_code code = {};

	code.size = sizeof(code);
	code.name = name;
	code.start = start;
	code.length = length;
	code.tier = tier;
	code.part_of = part_of;
	check(jitdump_write_code(writer, &code));
}

/* An event that ends now. Without a `start` it is a mark. */
static void note_event(jitdump_event_kind kind, const char *name, const char *function,
		       uint64_t start = 0)
{
	jitdump_event event = {};

	event.size = sizeof(event);
	event.kind = kind;
	event.name = name;
	event.function = function;
	event.start = start;
	check(jitdump_write_event(writer, &event));
}

/* ---- The compiler ---- */

static void require(bool condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "collatz: cannot %s\n", what);
		exit(1);
	}
}

/* Calls `emit`, and describes the first section as a function and any other as a part of it. */
template <typename Emit>
static uint8_t *compile(JitRuntime &runtime, const char *name, jitdump_tier tier, Emit emit)
{
	uint64_t began = jitdump_now(writer);
	CodeHolder holder;
	uint8_t *start = nullptr;

	holder.init(runtime.environment());
	Assembler assembler(&holder);
	emit(assembler);
	require(runtime.add(&start, &holder) == kErrorOk, "place the code in memory");
	for (const Section *section : holder.sections()) {
		if (section->bufferSize())
			describe(name, tier, start + section->offset(), section->bufferSize(),
				 section == holder.textSection() ? nullptr : start);
	}
	note_event(JITDUMP_EVENT_OTHER, "compilation", name, began);
	return start;
}

/* steps(n), with its variables on the stack and a division for each step. */
static void emit_baseline_steps(Assembler &a)
{
	Mem n = qword_ptr(rsp), count = qword_ptr(rsp, 8);
	Label loop = a.newLabel(), store = a.newLabel(), done = a.newLabel();

	a.sub(rsp, 24);
	a.mov(n, rdi);
	a.mov(count, 0);
	a.bind(loop);
	a.mov(rax, n);
	a.cmp(rax, 1);
	a.je(done);
	a.xor_(edx, edx);
	a.mov(ecx, 2);
	a.div(rdx, rax, rcx);
	a.test(edx, edx);
	a.jz(store);
	a.imul(rax, n, 3);
	a.inc(rax);
	a.bind(store);
	a.mov(n, rax);
	a.inc(count);
	a.jmp(loop);
	a.bind(done);
	a.mov(rax, count);
	a.add(rsp, 24);
	a.ret();
}

/* steps(n), with 32-bit arithmetic. The cold part brings larger values back into its range. */
static void emit_optimised_steps(Assembler &a)
{
	const int limit = 1 << 22;
	Label loop = a.newLabel(), large = a.newLabel(), done = a.newLabel();
	Section *cold = nullptr;
	auto emit_step = [&a](const Gp &n, const Gp &odd) {
		a.lea(odd, ptr(rdi, rdi, 1, 1));
		a.shr(n, 1);
		a.cmovc(n, odd);
		a.inc(ebx);
		a.cmp(rdi, imm(+limit));
	};

	a.push(rbx);
	a.xor_(ebx, ebx);
	a.cmp(rdi, limit);
	a.jae(large);
	a.bind(loop);
	a.cmp(edi, 1);
	a.je(done);
	emit_step(edi, eax);
	a.jb(loop);
	a.jmp(large);
	a.bind(done);
	a.mov(eax, ebx);
	a.pop(rbx);
	a.ret();

	require(a.code()->newSection(&cold, ".cold", SIZE_MAX, SectionFlags::kExecutable, 64) ==
			kErrorOk,
		"add a section");
	a.section(cold);
	a.bind(large);
	emit_step(rdi, rax);
	a.jae(large);
	a.jmp(loop);
}

/* total(first, last) adds up steps(n). Returns the offset of the end of its call. */
static size_t emit_total(Assembler &a)
{
	Label loop = a.newLabel();

	a.push(rbx);
	a.push(r12);
	a.push(r13);
	a.mov(rbx, rdi);
	a.mov(r12, rsi);
	a.xor_(r13d, r13d);
	a.bind(loop);
	a.mov(rdi, rbx);
	a.call(loop); /* link() gives it a target */
	size_t call_end = a.offset();
	a.add(r13, rax);
	a.inc(rbx);
	a.cmp(rbx, r12);
	a.jbe(loop);
	a.mov(rax, r13);
	a.pop(r13);
	a.pop(r12);
	a.pop(rbx);
	a.ret();
	return call_end;
}

/* Points the call that ends at `call_end` in `caller` at `callee`. */
static void link(uint8_t *caller, size_t call_end, const uint8_t *callee)
{
	intptr_t distance = intptr_t(callee) - intptr_t(caller + call_end);
	int32_t operand = int32_t(distance);
	size_t offset = call_end - sizeof(operand);

	require(operand == distance, "reach the callee");
	memcpy(caller + offset, &operand, sizeof(operand));
	check(jitdump_patch_code(writer, caller, offset, sizeof(operand), nullptr));
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], nullptr, 10) : 3000000;
	long warm_up = count / 8;
	JitRuntime runtime;
	size_t call_end = 0;

	require(warm_up > 0, "count to less than 8");
	open_profile();
	uint8_t *baseline = compile(runtime, "steps", JITDUMP_TIER_BASELINE, emit_baseline_steps);
	uint8_t *total = compile(runtime, "total", JITDUMP_TIER_OPTIMISED,
				 [&call_end](Assembler &a) { call_end = emit_total(a); });
	auto run = reinterpret_cast<uint64_t (*)(long, long)>(total);

	link(total, call_end, baseline);
	uint64_t sum = run(1, warm_up);

	link(total, call_end,
	     compile(runtime, "steps", JITDUMP_TIER_OPTIMISED, emit_optimised_steps));
	note_event(JITDUMP_EVENT_CACHE_FLUSH, "baseline code", "steps");
	jitdump_release_code(writer, baseline);
	runtime.release(baseline);
	sum += run(warm_up + 1, count);

	printf("%" PRIu64 " steps\n", sum);
	check(jitdump_close(writer));
	return 0;
}
