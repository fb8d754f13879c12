/* Linux grants more memory than it has, and kills the process that then fills it. So large blocks are granted only if
 * the machine could fill them, beside those that this process holds and has not filled yet. */
#ifndef CORRIE_CORE_OVERCOMMIT_H
#define CORRIE_CORE_OVERCOMMIT_H

#include <stdbool.h>
#include <stddef.h>

/* A block that was promised is returned with the same size. Any thread may call these. */
bool corrie_promise_host_bytes(size_t bytes);
void corrie_return_host_bytes(size_t bytes);

#endif
