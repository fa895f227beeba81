#include "agent/jvmti/describe/describe.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/common/recorder.h"
#include "agent/jvmti/describe/failure.h"
#include "agent/jvmti/describe/frames.h"

static struct methods kept;
static struct interpreter interpreter;

/* If the CFI could not be made, the code is still written, so that it has a name. */
static void write_code(const struct agent *agent, struct jitdump_code *code, int cfi_error)
{
	if (cfi_error) {
		agent_say_once(
			"cannot describe the frame of %.200s: %s; stacks may end in such code",
			code->name,
			cfi_error == -ENOTSUP ? "its layout is not recognised"
					      : jitdump_strerror(cfi_error));
		code->cfi = NULL;
	}
	int error = jitdump_write_code(agent->writer, code);

	if (error)
		report_failure(agent->writer, code->name, error);
}

static char *name_with_tier(const char *name, const struct nmethod *nmethod)
{
	char *text = malloc(strlen(name) + sizeof(" [tier 4 OSR]"));

	if (!text)
		return NULL;
	char *end = stpcpy(stpcpy(text, name), nmethod->tier ? " [tier " : " [native");

	if (nmethod->tier)
		*end++ = nmethod->tier > 0 && nmethod->tier <= 9 ? '0' + nmethod->tier : '?';
	stpcpy(end, nmethod->osr_entry == NO_OFFSET ? "]" : " OSR]");
	return text;
}

/* `code` already has its name and lines. */
static void write_nmethod(const struct agent *agent, struct jitdump_code code,
			  const struct nmethod *nmethod)
{
	char *name = agent->names_tiers ? name_with_tier(code.name, nmethod) : NULL;
	struct jitdump_cfi *cfi = NULL;
	int error = agent->machine ? jitdump_cfi_create(JITDUMP_ARCH_HOST, &cfi) : 0;

	if (cfi)
		error = frames_of_method(agent->machine, &code, nmethod, cfi);
	code.name = name ? name : code.name;
	code.cfi = cfi;
	write_code(agent, &code, error);
	jitdump_cfi_destroy(cfi);
	free(name);
}

/* 0 for an OSR method, whose prologue may lie anywhere and gets the line of the code after it. */
static size_t prologue_size(const struct nmethod *nmethod)
{
	bool is_first = nmethod->frame_complete != NO_OFFSET && nmethod->osr_entry == NO_OFFSET;

	return is_first ? nmethod->frame_complete : 0;
}

static void write_method(const struct agent *agent, const struct compilation *compilation,
			 struct methods *methods)
{
	struct jitdump_code code = {
		.size = sizeof(code), .start = compilation->start, .length = compilation->size};
	struct positions positions = {0};
	struct nmethod nmethod;
	bool is_known =
		agent->vm && hotspot_find_nmethod(agent->vm, code.start, code.length, &nmethod);

	if (agent->vm && !is_known)
		agent_say_once(
			"this JVM's code cache is not laid out as expected, so some methods get no "
			"unwinding records; " WITHOUT_CFI);
	if (positions_describe(&positions, methods, compilation,
			       is_known ? prologue_size(&nmethod) : 0, &code)) {
		code.name = positions.scopes.items[0].method->name;
		if (is_known)
			write_nmethod(agent, code, &nmethod);
		else
			write_code(agent, &code, 0);
	} else {
		report_failure(agent->writer, "a method", -ENOMEM);
	}
	positions_deinit(&positions);
}

/* HotSpot never reuses a method's id, so the names of methods are cached. A thread that finds the
 * cache in use works without it, rather than wait. */
void describe_method(const struct agent *agent, const struct compilation *compilation)
{
	static atomic_flag in_use = ATOMIC_FLAG_INIT;

	if (agent->vm && !atomic_flag_test_and_set(&in_use)) {
		kept.jvmti = agent->jvmti;
		write_method(agent, compilation, &kept);
		methods_end_event(&kept);
		atomic_flag_clear(&in_use);
	} else {
		struct methods own = {.jvmti = agent->jvmti};

		write_method(agent, compilation, &own);
		methods_clear(&own);
	}
}

void describe_forget_methods(void)
{
	methods_clear(&kept);
	interpreter_deinit(&interpreter);
}

static int analyse_interpreter(const struct agent *agent, const struct jitdump_code *code,
			       struct jitdump_cfi *cfi)
{
	interpreter_deinit(&interpreter);
	interpreter = (struct interpreter){
		.machine = agent->machine, .code = code->start, .size = code->length};
	int error = frames_of_interpreter(agent->machine, code, agent->vm, cfi,
					  interpreter_note_frame, &interpreter);

	if (error)
		interpreter_deinit(&interpreter);
	return error;
}

const struct interpreter *described_interpreter(void)
{
	return &interpreter;
}

void describe_stub(const struct agent *agent, const char *name, const void *start, size_t size)
{
	char short_name[256];
	struct jitdump_code code = {
		.size = sizeof(code), .name = short_name, .start = start, .length = size};
	struct jitdump_cfi *cfi = NULL;
	int error = agent->machine ? jitdump_cfi_create(JITDUMP_ARCH_HOST, &cfi) : 0;

	/* An adapter's name ends in its address, which would differ between runs. */
	snprintf(short_name, sizeof(short_name), "%.*s", (int)strcspn(name, "@"), name);
	if (cfi)
		error = strcmp(short_name, "Interpreter")
				? frames_of_stub(agent->machine, &code, cfi)
				: analyse_interpreter(agent, &code, cfi);
	code.cfi = cfi;
	write_code(agent, &code, error);
	jitdump_cfi_destroy(cfi);
}
