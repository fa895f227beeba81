/* Merges samples into trees of code positions, in jobs. The caller's thread only notes how each
 * stack differs from the last one of its task. The jobs run one after another, so the result does
 * not depend on timing. */
#ifndef REPORT_PROFILE_STACK_MERGER_H
#define REPORT_PROFILE_STACK_MERGER_H

#include "report/profile/positions/position_tree.h"
#include "report/profile/profile.h"

/* `trees` has one for each event. The merger also fills each event's `stacks`, one for each leaf,
 * and its `samples`. Until it is destroyed, nothing else may use those or the profile's arena. */
struct stack_merger *stack_merger_create(struct profile *profile, struct position_tree *trees);
/* Merges the samples that still wait. */
void stack_merger_destroy(struct stack_merger *merger);

/* `stack` may be empty. */
void stack_merger_add(struct stack_merger *merger, const struct sample *sample,
		      const struct task *task, struct fold_state begin, struct code_position leaf,
		      struct raw_stack stack);

#endif
