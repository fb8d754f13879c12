/* Fitted parameters and their uncertainty. */
#ifndef CORRIE_CLI_ESTIMATES_H
#define CORRIE_CLI_ESTIMATES_H

#include "task.h"

/* After a fit that ended with `outcome`: finds the standard errors of a curve, or those that --standard-errors asks
 * for, and reports a curve's parameters. Where there are none to be had, a curve gets a warning, and the flag a
 * failure. */
corrie_status estimates_report(job *j, task *t, corrie_status outcome);

#endif
