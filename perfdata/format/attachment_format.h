/* The record that carries a chunk of an attachment. docs/reference/recordings.md describes it.
 *
 *	header, magic[8], u64 time, u32 size, u32 packed size, name and NUL, a zstd frame, padding
 *
 * With ATTACHMENT_TRUNCATES in the header's misc field, it has no bytes, and in place of the time
 * the size to which the attachment is cut back.
 *
 * With ATTACHMENT_IS_DIFFERENCE, the name is followed by the u32 number of a base and a u32 offset.
 * The frame then holds the chunk's bytes XORed with those of the base from that offset. With
 * ATTACHMENT_CHECKS_BASE too, the number and the offset follow those bytes again, so that the
 * frame's checksum covers them. */
#ifndef PERFDATA_FORMAT_ATTACHMENT_FORMAT_H
#define PERFDATA_FORMAT_ATTACHMENT_FORMAT_H

#include <inttypes.h>
#include <string.h>

#include "base/span.h"

#define ATTACHMENT_MAGIC "JITPERF1"
/* A base is an attachment that has no differences itself. */
#define ATTACHMENT_BASES "base/"
#define ATTACHMENT_BASE ATTACHMENT_BASES "%" PRIu32

enum {
	ATTACHMENT_TRUNCATES = 1,
	ATTACHMENT_IS_DIFFERENCE = 2,
	ATTACHMENT_CHECKS_BASE = 4,
	ATTACHMENT_MAGIC_SIZE = 8,
	ATTACHMENT_BASE_FIELDS_SIZE = 8,
	ATTACHMENT_MAX_NAME = 4400,
	ATTACHMENT_MAX_CHUNK = 1 << 20,
	/* A chunk unpacks to at most this many times the size of its record. */
	ATTACHMENT_MAX_EXPANSION = 256,
	/* The recorder and the readers keep the bases in memory. */
	ATTACHMENT_MAX_BASE = 8 << 20,
	ATTACHMENT_MAX_ALL_BASES = 33 << 20,
};

/* Makes a difference, or undoes one. */
static inline void xor_bytes(uint8_t *bytes, struct span base)
{
	size_t at = 0;

	for (uint64_t word, other; base.size - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		memcpy(&other, base.data + at, sizeof(word));
		word ^= other;
		memcpy(bytes + at, &word, sizeof(word));
	}
	for (; at < base.size; at++)
		bytes[at] ^= base.data[at];
}

#endif
