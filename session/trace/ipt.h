/* The part of libipt that decoding uses. It is loaded on demand. Distributions have it only for
 * x86; elsewhere loading fails, and what would follow it is not compiled. */
#ifndef SESSION_TRACE_IPT_H
#define SESSION_TRACE_IPT_H

#include "base/error.h"

#ifndef HAS_LIBIPT
#if defined(__x86_64__) || defined(__i386__)
#define HAS_LIBIPT 1
#else
#define HAS_LIBIPT 0
#endif
#endif

struct error *ipt_load(void);

#if HAS_LIBIPT
#include <intel-pt.h>

/* clang-format off */
#define IPT_FUNCTIONS(F) \
	F(cpu_errata) F(pkt_alloc_decoder) F(pkt_free_decoder) F(pkt_next) F(pkt_sync_set) \
	F(qry_alloc_decoder) F(qry_cond_branch) F(qry_event) F(qry_free_decoder) \
	F(qry_get_offset) F(qry_indirect_branch) F(qry_sync_set) F(qry_time)
/* clang-format on */

extern struct ipt_api {
#define DECLARE(name) __typeof__(pt_##name) *(name);
	IPT_FUNCTIONS(DECLARE)
#undef DECLARE
} ipt;

static inline struct pt_config ipt_config(struct span bytes)
{
	return (struct pt_config){.size = sizeof(struct pt_config),
				  .begin = (uint8_t *)bytes.data,
				  .end = (uint8_t *)bytes.data + bytes.size};
}
#endif

#endif
