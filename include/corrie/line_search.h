/* How corrie_fit() and corrie_minimize() find the length of a step. */
#ifndef CORRIE_LINE_SEARCH_H
#define CORRIE_LINE_SEARCH_H

typedef enum corrie_line_search {
    CORRIE_LINE_SEARCH_AUTO = 0,  /* backtracking in a fit, and Wolfe in a minimisation */
    CORRIE_LINE_SEARCH_WOLFE = 1, /* More and Thuente's */
    CORRIE_LINE_SEARCH_BRENT = 2, /* nearly exact, at the price of more evaluations */

    /* Shortens the step until the cost falls, and needs no derivatives on the way. Only a fit has it. */
    CORRIE_LINE_SEARCH_BACKTRACKING = 3
} corrie_line_search;

#endif
