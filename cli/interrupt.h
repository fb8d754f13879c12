/* Ctrl-C. As a rule it ends the tool at once, with the status "cancelled". While it is held, the first one is only
 * noted, so that a solver can stop with its best answer and a file can be finished; a second still ends the tool. */
#ifndef CORRIE_CLI_INTERRUPT_H
#define CORRIE_CLI_INTERRUPT_H

#include <stdbool.h>

void interrupt_install(bool json);

/* Holds Ctrl-C for the rest of the run. */
void interrupt_hold(void);
bool interrupt_is_pending(void);

#endif
