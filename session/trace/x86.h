/* What libipt does not tell about an instruction. */
#ifndef SESSION_TRACE_X86_H
#define SESSION_TRACE_X86_H

#include "session/trace/step.h"

/* The flags, beyond call or return, of one that changes the privilege or the code segment. */
static inline unsigned x86_far_flags(const uint8_t *bytes, size_t size)
{
	static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
	size_t at = 0;

	while (at + 1 < size &&
	       (bytes[at] >> 4 == 4 || memchr(prefixes, bytes[at], sizeof(prefixes) - 1)))
		at++;
	if (bytes[at] != 0x0f || at + 1 == size) /* int3, int, into, iret and int1 */
		return (bytes[at] & 0xfc) == 0xcc || bytes[at] == 0xf1 ? TRACED_INTERRUPT : 0;
	if (bytes[at + 1] != 0x01) /* syscall, sysret, sysenter and sysexit */
		return TRACED_SYSTEM;
	/* vmlaunch and vmresume */
	return bytes[size - 1] == 0xc2 || bytes[size - 1] == 0xc3 ? TRACED_VM_ENTRY : 0;
}

#endif
