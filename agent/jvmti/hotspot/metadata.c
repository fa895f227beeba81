#include "agent/jvmti/hotspot/metadata.h"

#include <dlfcn.h>

#include "base/array.h"

#define LONG_LINE_ENTRY 0xff
#define ACC_ABSTRACT 0x400

#define FIELD(...) WANTED_FIELD(metadata, __VA_ARGS__)
#define RENAMED(...) WANTED_RENAMED(metadata, __VA_ARGS__)
#define NESTED(...) WANTED_NESTED(metadata, __VA_ARGS__)

static const struct wanted_field wanted_fields[] = {
	FIELD(mirror_klass, "java_lang_Class", "_klass_offset"),
	FIELD(methods, "InstanceKlass", "_methods"),
	FIELD(array_length, "Array<Klass*>", "_length"),
	NESTED(array_items, "Array<Method*>", "_data"),
	FIELD(const_method, "Method", "_constMethod"),
	NESTED(access_flags, "Method", "_access_flags"),
	FIELD(constants, "ConstMethod", "_constants"),
	RENAMED(flags, "ConstMethod", "_flags", "_flags._flags"),
	FIELD(code_size, "ConstMethod", "_code_size"),
	FIELD(name_index, "ConstMethod", "_name_index"),
	FIELD(signature_index, "ConstMethod", "_signature_index"),
	FIELD(symbol_length, "Symbol", "_length"),
	NESTED(symbol_text, "Symbol", "_body"),
};

const char *metadata_init(struct metadata *layout, void *library)
{
	const char *missing =
		vm_find_fields(library, wanted_fields, COUNT_OF(wanted_fields), layout);

	if (missing)
		return missing;
	layout->method_size = vm_type_size(library, "Method");
	layout->const_method_size = vm_type_size(library, "ConstMethod");
	layout->constant_pool_size = vm_type_size(library, "ConstantPool");
	layout->find_class = dlsym(library, FIND_BOOT_CLASS);
	if (!vm_int_constant(library, "ConstMethod::_has_linenumber_table", &layout->has_lines) &&
	    !vm_int_constant(library, "ConstMethodFlags::_misc_has_linenumber_table",
			     &layout->has_lines))
		return "_has_linenumber_table";
	return !layout->method_size	     ? "Method"
	       : !layout->const_method_size  ? "ConstMethod"
	       : !layout->constant_pool_size ? "ConstantPool"
	       : !layout->find_class	     ? FIND_BOOT_CLASS
					     : NULL;
}

size_t metadata_method_count(const struct metadata *layout, uintptr_t klass)
{
	return vm_read(vm_read(klass, layout->methods), layout->array_length);
}

uintptr_t metadata_method_address(const struct metadata *layout, uintptr_t klass, size_t index)
{
	uintptr_t items = vm_read(klass, layout->methods) + layout->array_items.address_or_offset;

	return ((const uintptr_t *)items)[index];
}

/* The class file's flags are the first 16 bits on a little-endian machine, however wide the field
 * is. */
bool metadata_can_run(const struct metadata *layout, uintptr_t method)
{
	return vm_read(vm_read(method, layout->const_method), layout->code_size) ||
	       !(*(const uint16_t *)(method + layout->access_flags.address_or_offset) &
		 ACC_ABSTRACT);
}

/* The entries of a constant pool follow its header. */
const uintptr_t *metadata_constant(const struct metadata *layout, uintptr_t const_method,
				   struct vm_field index)
{
	uintptr_t entries = vm_read(const_method, layout->constants) + layout->constant_pool_size;

	return (const uintptr_t *)entries + vm_read(const_method, index);
}

struct span metadata_symbol(const struct metadata *layout, uintptr_t symbol)
{
	return (struct span){(const uint8_t *)symbol + layout->symbol_text.address_or_offset,
			     vm_read(symbol, layout->symbol_length)};
}

/* Each loop follows one more pointer for all the methods, so that their cache misses overlap. */
void metadata_prefetch(const struct metadata *layout, uintptr_t klass)
{
	size_t count = metadata_method_count(layout, klass);

	for (size_t i = 0; i < count; i++)
		__builtin_prefetch((const void *)vm_read(metadata_method_address(layout, klass, i),
							 layout->const_method));
	for (size_t i = 0; i < count; i++) {
		uintptr_t body =
			vm_read(metadata_method_address(layout, klass, i), layout->const_method);

		__builtin_prefetch(
			(const void *)*metadata_constant(layout, body, layout->name_index));
		__builtin_prefetch(
			(const void *)*metadata_constant(layout, body, layout->signature_index));
		__builtin_prefetch((const char *)body + layout->const_method_size +
				   vm_read(body, layout->code_size));
	}
}

/* A ConstMethod is followed by its bytecode, and that by the line table. */
struct vm_method metadata_method(const struct metadata *layout, uintptr_t address)
{
	uintptr_t body = vm_read(address, layout->const_method);
	struct span bytecode = {(const uint8_t *)body + layout->const_method_size,
				vm_read(body, layout->code_size)};
	bool has_lines = vm_read(body, layout->flags) & layout->has_lines;

	return (struct vm_method){
		.address = address,
		.name = metadata_symbol(layout,
					*metadata_constant(layout, body, layout->name_index)),
		.descriptor = metadata_symbol(
			layout, *metadata_constant(layout, body, layout->signature_index)),
		.bytecode = bytecode,
		.lines = has_lines ? bytecode.data + bytecode.size : NULL,
	};
}

/* Pack200's UNSIGNED5: up to five digits to the base 64, of which the last is below 192. The lowest
 * bit of the result is its sign. */
static int32_t read_signed(const struct metadata *layout, const uint8_t **at)
{
	uint32_t sum = 0;

	for (unsigned shift = 0; shift <= 24; shift += 6) {
		uint32_t byte = *(*at)++;

		sum += (byte - layout->lines_avoid_zeroes) << shift;
		if (byte < 192)
			break;
	}
	return (sum >> 1) ^ -(sum & 1);
}

/* An entry holds the differences from the one before, in a single byte if they are small. */
bool metadata_next_line(const struct metadata *layout, struct vm_lines *lines)
{
	if (!lines->next || !*lines->next)
		return false;
	uint8_t byte = *lines->next++;

	if (byte == LONG_LINE_ENTRY) {
		lines->bytecode_index += read_signed(layout, &lines->next);
		lines->line += read_signed(layout, &lines->next);
	} else {
		lines->bytecode_index += byte >> 3;
		lines->line += byte & 7;
	}
	return true;
}
