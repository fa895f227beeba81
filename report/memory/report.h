/* `report --mem-mode`: each access counts by its latency. */
#ifndef REPORT_MEMORY_REPORT_H
#define REPORT_MEMORY_REPORT_H

#include "report/tally.h"

extern const struct tally_kind memory_tally;

#endif
