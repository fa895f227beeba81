/* Writes the parts of a recording that resembles another. Buffers take the recording's byte order.
 */
#ifndef SESSION_PERFDATA_ENCODE_H
#define SESSION_PERFDATA_ENCODE_H

#include "base/buffer.h"
#include "session/perfdata/record.h"

/* The size of what precedes the data section. */
uint64_t encoded_data_offset(const struct recording *like);
/* What precedes and what follows a data section of this size. */
void encode_head(const struct recording *like, uint64_t data_size,
		 const struct span features[FEATURE_LIMIT], struct buffer *out);
void encode_features(const struct recording *like, uint64_t data_size,
		     const struct span features[FEATURE_LIMIT], struct buffer *out);

/* An MMAP2 record of the first event. It has no device and inode, so that equal input gives equal
 * output. */
void encode_mmap(const struct recording *like, const struct mmap_record *mmap, uint64_t time,
		 struct buffer *out);
/* An entry of FEATURE_BUILD_ID, for a user's file. */
void encode_build_id(const struct build_id *id, const char *path, struct buffer *out);

#endif
