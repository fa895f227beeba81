#include "agent/v8/describe/unwinding.h"
#include "agent/v8/describe/frames.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_bool writes_cfi;

bool unwinding_choose(const char *method)
{
	writes_cfi = !method || strcmp(method, "fp") != 0;
	return !writes_cfi || !method || !*method || !strcmp(method, "cfi");
}

void unwinding_init(struct unwinding *unwinding)
{
	*unwinding = (struct unwinding){0};
	if (writes_cfi && v8_host) {
		jitdump_cfi_create(JITDUMP_ARCH_HOST, &unwinding->any);
		jitdump_cfi_create(JITDUMP_ARCH_HOST, &unwinding->interpreted);
		jitdump_cfi_create(JITDUMP_ARCH_HOST, &unwinding->baseline);
	}
}

void unwinding_deinit(struct unwinding *unwinding)
{
	jitdump_cfi_destroy(unwinding->any);
	jitdump_cfi_destroy(unwinding->interpreted);
	jitdump_cfi_destroy(unwinding->baseline);
	free(unwinding->entry);
}

static const struct jitdump_cfi *cfi_of_entry(struct unwinding *unwinding,
					      const struct jitdump_code *code)
{
	if (unwinding->entry && code->length == unwinding->entry_length &&
	    !memcmp(code->start, unwinding->entry, code->length))
		return unwinding->interpreted;
	free(unwinding->entry);
	unwinding->entry = NULL;
	if (frames_describe(v8_host, code->name, (struct span){code->start, code->length},
			    unwinding->interpreted))
		return NULL;
	unwinding->entry = malloc(code->length);
	unwinding->entry_length = code->length;
	if (unwinding->entry)
		memcpy(unwinding->entry, code->start, code->length);
	return unwinding->interpreted;
}

static const struct jitdump_cfi *cfi_of(struct unwinding *unwinding, enum tier tier,
					const struct jitdump_code *code)
{
	struct span bytes = {code->start, code->length};

	if (!unwinding->any || !unwinding->interpreted || !unwinding->baseline)
		return NULL;
	if (tier == TIER_INTERPRETED)
		return cfi_of_entry(unwinding, code);
	size_t prologue = tier == TIER_BASELINE ? v8_host->baseline_prologue(bytes) : 0;

	/* Baseline code has no epilogue. */
	if (prologue) {
		bytes.size = prologue;
		if (!unwinding->knows_baseline)
			unwinding->knows_baseline =
				!frames_describe_function(v8_host, bytes, unwinding->baseline);
		return unwinding->knows_baseline ? unwinding->baseline : NULL;
	}
	int error = tier == TIER_NONE ? frames_describe(v8_host, code->name, bytes, unwinding->any)
				      : frames_describe_function(v8_host, bytes, unwinding->any);

	return error ? NULL : unwinding->any;
}

void unwinding_describe(struct unwinding *unwinding, enum tier tier, struct jitdump_code *code)
{
	code->cfi = cfi_of(unwinding, tier, code);
	code->flags = code->cfi ? 0 : JITDUMP_CODE_FRAME_POINTER;
}
