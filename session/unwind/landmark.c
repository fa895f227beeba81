/* Recognises the few instructions at which the frame pointer is still, or again, the caller's. */
#include <elf.h>

#include "session/image/cfi.h"
#include "session/unwind/sources.h"

#define WHOLE UINT64_MAX

struct pattern {
	uint16_t machine;
	uint8_t before; /* how many of the bytes precede the position */
	uint8_t size;
	uint64_t code, mask; /* the bytes, as a little-endian number */
	enum landmark landmark;
};

static const struct pattern patterns[] = {
	{EM_X86_64, 0, 1, 0xc3, WHOLE, LANDMARK_RETURN},      /* ret */
	{EM_X86_64, 0, 1, 0xc2, WHOLE, LANDMARK_RETURN},      /* ret $n */
	{EM_X86_64, 0, 2, 0xc3f3, WHOLE, LANDMARK_RETURN},    /* rep ret */
	{EM_X86_64, 0, 4, 0xe5894855, WHOLE, LANDMARK_ENTRY}, /* push %rbp; mov %rsp,%rbp */
	{EM_X86_64, 0, 4, 0xec8b4855, WHOLE, LANDMARK_ENTRY}, /* the same, encoded the other way */
	{EM_X86_64, 1, 4, 0xe5894855, WHOLE, LANDMARK_RECORD_SAVED},
	{EM_X86_64, 1, 4, 0xec8b4855, WHOLE, LANDMARK_RECORD_SAVED},
	{EM_X86_64, 0, 5, 0x55fa1e0ff3, WHOLE, LANDMARK_ENTRY},	  /* endbr64; push %rbp */
	{EM_X86_64, 0, 2, 0x25ff, WHOLE, LANDMARK_ENTRY},	  /* PLT: jmp *n(%rip) */
	{EM_X86_64, 0, 6, 0x25fffa1e0ff3, WHOLE, LANDMARK_ENTRY}, /* the same after endbr64 */

	{EM_AARCH64, 0, 4, 0xd65f03c0, WHOLE, LANDMARK_RETURN},	      /* ret */
	{EM_AARCH64, 0, 4, 0xd65f0bff, 0xfffffbff, LANDMARK_RETURN},  /* retaa, retab */
	{EM_AARCH64, 0, 4, 0xd503233f, 0xffffffbf, LANDMARK_ENTRY},   /* paciasp, pacibsp */
	{EM_AARCH64, 0, 4, 0xd503245f, WHOLE, LANDMARK_ENTRY},	      /* bti c */
	{EM_AARCH64, 0, 4, 0xa9a07bfd, 0xffe07fff, LANDMARK_ENTRY},   /* stp x29, x30, [sp, -n]! */
	{EM_AARCH64, 0, 4, 0x910003fd, WHOLE, LANDMARK_RECORD_SAVED}, /* mov x29, sp */
	/* autiasp or autibsp; ret */
	{EM_AARCH64, 0, 8, 0xd65f03c0d50323bf, 0xffffffffffffffbf, LANDMARK_RETURN},
	/* A PLT entry, which linkers give no CFI: adrp x16; ldr x17, [x16, n]; add x16; br x17 */
	{EM_AARCH64, 0, 8, 0xf940021190000010, 0xffc003ff9f00001f, LANDMARK_ENTRY},
	{EM_AARCH64, 4, 8, 0xf940021190000010, 0xffc003ff9f00001f, LANDMARK_ENTRY},
	{EM_AARCH64, 0, 8, 0xd61f022091000210, 0xffffffffffc003ff, LANDMARK_ENTRY},
	{EM_AARCH64, 4, 8, 0xd61f022091000210, 0xffffffffffc003ff, LANDMARK_ENTRY},
};

static bool matches(const struct pattern *pattern, struct image *image, uint64_t elf_address)
{
	uint8_t bytes[sizeof(pattern->code)];
	uint64_t code = 0;

	if (!image_read(image, elf_address - pattern->before, bytes, pattern->size))
		return false;
	for (size_t i = pattern->size; i--;)
		code = code << 8 | bytes[i];
	return (code & pattern->mask) == pattern->code;
}

enum landmark landmark_at(const struct arch *arch, struct image *image, uint64_t position)
{
	uint64_t elf_address;

	if (!image_address(image, position, &elf_address))
		return LANDMARK_NONE;
	for (const struct pattern *at = patterns; at < patterns + COUNT_OF(patterns); at++) {
		if (at->machine == arch->elf_machine && matches(at, image, elf_address))
			return at->landmark;
	}
	return LANDMARK_NONE;
}
