/* --plot: a task's own charts, and the cost at each step. */
#ifndef CORRIE_CLI_PLOT_H
#define CORRIE_CLI_PLOT_H

#include "history.h"
#include "task.h"

#define DATA_COLOUR "#2a6fb0"
#define FIT_COLOUR "#d9531e"

/* Both do nothing without --plot. The first checks its path. */
corrie_status plot_plan(job *j, task *t);
corrie_status plot_write(job *j, task *t, const history *h);

void plot_graphs(svg *picture, const corrie_pose_graph *before, const corrie_pose_graph *after);
corrie_status plot_curve(job *j, task *t, svg *picture);

#endif
