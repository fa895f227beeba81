/* The bytes of patched functions. Few versions are ever sampled, so a patch is only noted, and the
 * whole code is put together when it is first asked for. */
#include "os/clock.h"
#include "os/speculation.h"
#include "session/dump/internal.h"

/* Each version costs some hundred bytes, and a copy of the code if it is sampled. So a function
 * that has had this many patches gets at most one version in a millisecond for each BYTES_PER_MS of
 * its code. */
#define EXACT_PATCHES 256
#define BYTES_PER_MS 4096

bool jit_patch_joins(const struct jit_function *function, uint64_t time)
{
	return function->is_patch && function->patch->number > EXACT_PATCHES &&
	       time - function->time < (1 + function->code.size / BYTES_PER_MS) * NS_PER_MS;
}

/* Call it under speculation_lock(). */
static struct jit_patch *keep_patch(struct jit_dump *dump, struct jit_patch patch)
{
	return arena_copy(&dump->function_arena, &patch, sizeof(patch));
}

const char *jit_function_add_patch(struct jit_function *function, const struct jit_move *move)
{
	struct jit_patch *previous = function->patch;
	size_t size = function->code.size;

	if (move->patch_offset > size || move->patch.size > size - move->patch_offset)
		return "a patch lies outside its function";
	speculation_lock();
	function->patch =
		keep_patch(function->dump, (struct jit_patch){
						   .number = previous ? previous->number + 1 : 1,
						   .address = function->address,
						   .previous = previous,
						   .offset = move->patch_offset,
						   .bytes = move->patch,
					   });
	speculation_unlock();
	function->is_patch = true;
	return NULL;
}

/* Call it under speculation_lock(). Equal code is kept once. */
static const uint8_t *apply_patches(const struct jit_function *function)
{
	ARRAY(const struct jit_patch *) pending = {0};
	size_t size = function->code.size;
	AUTO_FREE uint8_t *code = allocate(size, 1);
	const struct jit_patch *patch = function->patch;

	for (; patch && !patch->result; patch = patch->previous)
		array_push(&pending, patch);
	memcpy(code, patch ? patch->result : function->code.data, size);
	while (pending.count) {
		patch = pending.items[--pending.count];
		memcpy(code + patch->offset, patch->bytes.data, patch->bytes.size);
	}
	free(pending.items);
	return (const uint8_t *)intern(&function->dump->patched_code, code, size)->key;
}

struct span jit_patched_code(const struct jit_function *function)
{
	struct jit_patch *patch = function->patch;

	if (!patch->result) {
		speculation_lock();
		if (!patch->result)
			patch->result = apply_patches(function);
		speculation_unlock();
	}
	return (struct span){patch->result, function->code.size};
}

struct jit_patch *jit_copy_patch(const struct jit_function *function, struct table *copies)
{
	const struct jit_patch *old = function->patch;
	struct jit_patch *copy = table_get(copies, (uintptr_t)old, 0);

	if (copy)
		return copy;
	struct jit_patch patch = {
		.number = old->number,
		.address = old->address,
		.previous = table_get(copies, (uintptr_t)old->previous, 0),
	};

	/* The first copy of a chain stands for all the patches before it too. */
	patch.offset = patch.previous ? old->offset : 0;
	patch.bytes = patch.previous ? old->bytes : jit_patched_code(function);
	speculation_lock();
	patch.bytes.data =
		arena_copy(&function->dump->function_arena, patch.bytes.data, patch.bytes.size);
	copy = keep_patch(function->dump, patch);
	speculation_unlock();
	table_put(copies, (uintptr_t)old, 0, copy);
	return copy;
}
