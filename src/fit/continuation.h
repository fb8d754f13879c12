/* Pseudo-transient continuation, for a triangular system on which Newton's method has stalled. */
#ifndef CORRIE_FIT_CONTINUATION_H
#define CORRIE_FIT_CONTINUATION_H

#include "fit/run.h"

/* Follows the flow from `start`, which it then overwrites. `has_arrived` tells whether it came so near a root that
 * Newton's method can go on. Whatever the status, the values are the best so far. */
corrie_status corrie_follow_flow(corrie_fit_run *run, corrie_snapshot *start, bool *has_arrived);

#endif
