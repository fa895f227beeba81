/* `report -b`: each entry of each branch stack counts once. */
#ifndef REPORT_BRANCH_REPORT_H
#define REPORT_BRANCH_REPORT_H

#include "report/tally.h"

extern const struct tally_kind branch_tally;

#endif
