/* The pattern of J'J, on the host. */
#ifndef CORRIE_FIT_ROW_PATTERN_H
#define CORRIE_FIT_ROW_PATTERN_H

#include "dense/rows.h"
#include "ordering/ordering.h"

/* Its lower triangle and diagonal, in the arena's memory. `rows` is J's pattern and `columns` its transpose's, both on
 * the host. `entry_rows` receives the row of each entry. */
corrie_status corrie_normal_pattern(corrie_arena *arena, const corrie_rows *rows, const corrie_rows *columns,
                                    corrie_pattern *pattern, int32_t **entry_rows);

/* The entries of J's longest row, whose pattern is on the host. */
int64_t corrie_longest_row(const corrie_rows *rows);

#endif
