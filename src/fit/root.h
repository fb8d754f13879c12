/* Whether residuals that are small as a whole are small one by one. */
#ifndef CORRIE_FIT_ROOT_H
#define CORRIE_FIT_ROOT_H

#include "fit/motion.h"

/* The norm of those residuals r(i) that exceed `share` times the sum of |J(i,j)| max(1, |x(j)|): no such relative
 * change in their own variables would remove them. It evaluates the Jacobian, which spoils the system's. Waits. */
corrie_status corrie_unexcused_norm(const corrie_mover *mover, double share, double *norm);

#endif
