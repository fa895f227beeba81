/* The analysis for a runtime's agent, which knows how its code is entered and so need not guess as
 * cfi/derive.h does. It needs libc alone, and never exits.
 *
 * Make a `struct flow` with hinted_init(), call hinted_walk() for each place where the frame is
 * known, and collect the result with hinted_rules(). */
#ifndef CFI_HINTED_H
#define CFI_HINTED_H

#include "cfi/analysis/flow.h"
#include "cfi/analysis/rule.h"

/* Returns 0, -ENOMEM, or -ENOTSUP if the architecture has no decoder. After 0, flow_deinit() frees
 * the flow. */
int hinted_init(struct flow *flow, const struct convention *convention, struct span code);

/* An instruction starts at `offset`, in this state. Nothing happens if the offset is outside the
 * code or is misaligned, or if an earlier walk has reached it. */
void hinted_walk(struct flow *flow, size_t offset, const struct state *state);

/* The first offset from `offset` on that no reached instruction covers, or the code's size. */
size_t hinted_next_gap(const struct flow *flow, size_t offset);

/* The rule holds from `offset` to the next call's. It is NULL for bytes that no walk reached. */
typedef void rule_visitor(void *context, uint32_t offset, const struct derived_rule *rule);

/* Visits the rules of all the code in ascending order. Returns 0 or -ENOMEM. */
int hinted_rules(struct flow *flow, rule_visitor *visit, void *context);

#endif
