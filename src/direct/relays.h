/* A front adds its children's updates one after another, which is slow if a dense row gives it thousands. A relay is a
 * supernode with no columns, which sums a few such updates and passes them on, so that they are added as a tree. */
#ifndef CORRIE_DIRECT_RELAYS_H
#define CORRIE_DIRECT_RELAYS_H

#include "direct/symbolic.h"

/* Appends relays to the supernodes, so a relay is numbered after its parent. The levels are not kept up. */
corrie_status corrie_add_relays(corrie_symbolic *symbolic);

#endif
