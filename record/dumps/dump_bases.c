#include "record/dumps/dump_bases.h"

#include "os/clock.h"
#include "perfdata/format/attachment_format.h"

enum {
	MAX_KINDS = 256,
	/* No base grows once all have this size. But each kind may still add its head. */
	FULL_SIZE = 32 << 20,
	/* Each piece of this size is compared with the base on its own, in about so many places. */
	PIECE_SIZE = 256 << 10,
	PROBES = 1024,
};

_Static_assert(FULL_SIZE + MAX_KINDS * DUMP_KIND_SIZE <= ATTACHMENT_MAX_ALL_BASES,
	       "readers must accept all the bases that are written");

struct dump_base {
	struct dump_bases *owner;
	uint32_t number;
	uint8_t head[DUMP_KIND_SIZE]; /* of the first file of this kind */
	struct buffer bytes;	      /* the same as in the base's attachment */
};

void dump_bases_deinit(struct dump_bases *bases)
{
	for (size_t i = 0; i < bases->all.count; i++) {
		buffer_deinit(&bases->all.items[i]->bytes);
		free(bases->all.items[i]);
	}
	free(bases->all.items);
}

/* Whether most bytes are equal. Pairs of zeros are not counted, since all dumps have many. */
static bool resembles(struct span bytes, const uint8_t *other)
{
	size_t equal = 0, different = 0;

	for (size_t at = 0; at < bytes.size; at += bytes.size / PROBES | 1) {
		equal += bytes.data[at] && bytes.data[at] == other[at];
		different += bytes.data[at] != other[at];
	}
	return equal > different;
}

struct dump_base *dump_bases_find(struct dump_bases *bases, struct span head)
{
	for (size_t i = 0; i < bases->all.count; i++) {
		if (resembles(head, bases->all.items[i]->head))
			return bases->all.items[i];
	}
	if (bases->all.count == MAX_KINDS)
		return NULL;
	struct dump_base *base = allocate(1, sizeof(*base));

	base->owner = bases;
	base->number = bases->all.count;
	memcpy(base->head, head.data, sizeof(base->head));
	array_push(&bases->all, base);
	/* Where one kind has come twice, the others probably will. Making their bases at once saves
	 * storing their first files apart. */
	return bases->size && bases->size < FULL_SIZE / 2 ? base : NULL;
}

static void add_bytes(struct dump_base *base, struct attachment_writer *out, struct span bytes)
{
	AUTO_FREE char *name = format_string(ATTACHMENT_BASE, base->number);

	buffer_bytes(&base->bytes, bytes.data, bytes.size);
	base->owner->size += bytes.size;
	attachment_append(out, name, bytes, 0);
}

/* The file that is furthest ahead adds its bytes to the base. */
static void extend(struct dump_base *base, struct attachment_writer *out, uint64_t offset,
		   struct span bytes)
{
	if (!base->bytes.size && offset && offset <= DUMP_KIND_SIZE)
		add_bytes(base, out, (struct span){base->head, offset});
	if (offset == base->bytes.size && offset + bytes.size <= ATTACHMENT_MAX_BASE &&
	    base->owner->size + bytes.size <= FULL_SIZE)
		add_bytes(base, out, bytes);
}

void dump_base_append(struct dump_base *base, struct attachment_writer *out, const char *name,
		      uint64_t offset, struct span bytes)
{
	uint64_t time = clock_now(CLOCK_MONOTONIC);

	while (base && bytes.size) {
		struct span piece = {bytes.data, min_u64(bytes.size, PIECE_SIZE)};

		extend(base, out, offset, piece);
		if (offset >= base->bytes.size)
			break;
		struct attachment_base from = {base->number, offset, base->bytes.data + offset};

		piece.size = min_u64(piece.size, base->bytes.size - offset);
		if (resembles(piece, from.bytes))
			attachment_append_difference(out, name, piece, from, time);
		else
			attachment_append(out, name, piece, time);
		offset += piece.size;
		bytes = (struct span){bytes.data + piece.size, bytes.size - piece.size};
	}
	if (bytes.size)
		attachment_append(out, name, bytes, time);
}
