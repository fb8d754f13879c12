#include "problem/unknowns.h"

void corrie_unknowns_number(const corrie_problem *problem, const bool *is_active, int last, corrie_unknowns *unknowns) {
    const int tables = problem->model->variable_count;
    unknowns->table_count = unknowns->count = 0;
    int32_t nodes = 0;
    for (int turn = 0; turn <= tables; turn++) {
        const int v = turn < tables ? turn : last;
        if (v < 0 || !is_active[v] || (v == last && turn < tables))
            continue;
        const corrie_variable_table *table = &problem->variables[v];
        unknowns->tables[unknowns->table_count++] =
            (corrie_unknown_table){v, table->tangent_size, table->rows, unknowns->count, nodes};
        unknowns->count += table->rows * table->tangent_size;
        nodes += table->rows;
    }
    unknowns->total = unknowns->unsplit = unknowns->count;
    if (last >= 0 && is_active[last] && corrie_is_split(&problem->sharing, last)) {
        unknowns->unsplit = unknowns->tables[unknowns->table_count - 1].first_unknown;
        unknowns->total =
            unknowns->unsplit + problem->sharing.census.split_rows * problem->variables[last].tangent_size;
    }
}
