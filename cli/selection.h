/* --fix and --bounds, which select values of a task's variables.
 *
 * A selection is the name of a curve's parameter, or else TABLE, TABLE[ROWS] or TABLE[ROWS,COMPONENTS]. ROWS and
 * COMPONENTS are each a number from 0, or FIRST:END, which stops before END and may lack either side. A flag may hold
 * several, with commas between. */
#ifndef CORRIE_CLI_SELECTION_H
#define CORRIE_CLI_SELECTION_H

#include "task.h"

/* Holds what the input itself fixes, and every SELECTION of --fix. */
corrie_status fix_variables(job *j, task *t);

/* Applies every SELECTION=LOW:HIGH of --bounds. A side that is left out has no bound. */
corrie_status bound_variables(job *j, task *t);

typedef struct name_span {
    const char *text;
    int length;
} name_span;

/* Reads a name, which may be in back quotes or be empty, and moves *text past it and any spaces. */
name_span scan_name(const char **text);

/* The name's index, or -1. */
int find_name(const char *const *names, int count, name_span name);

#endif
