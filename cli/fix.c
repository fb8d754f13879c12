#include "fix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct range {
    int64_t first, end;
} range;

typedef struct selection {
    const variable_table *table;
    range rows, cols;
} selection;

typedef struct scanner {
    job *job;
    const char *text; /* the flag's whole value, for messages */
    const char *at;
    const variable_table *tables;
    int table_count;
} scanner;

static bool accept(scanner *s, char c) {
    s->at += strspn(s->at, " ");
    if (*s->at != c)
        return false;
    s->at += c != '\0';
    return true;
}

static bool accept_count(scanner *s, int64_t *count) {
    s->at += strspn(s->at, " ");
    int64_t value;
    if (!scan_count(&s->at, &value))
        return false;
    *count = value;
    return true;
}

static corrie_status malformed(const scanner *s) {
    return job_fail(s->job, CORRIE_INVALID_ARGUMENT,
                    "--fix %s: expected TABLE, TABLE[ROWS] or TABLE[ROWS,COMPONENTS], such as %s[0] or %s[:,0:2]",
                    s->text, s->tables[0].name, s->tables[0].name);
}

/* Narrows `r`, which comes in as the whole of the table's rows or components. */
static corrie_status scan_range(scanner *s, const char *what, range *r) {
    const int64_t count = r->end;
    const bool has_first = accept_count(s, &r->first);
    if (accept(s, ':'))
        accept_count(s, &r->end);
    else if (has_first)
        r->end = r->first + 1;
    else
        return malformed(s);
    if (r->first >= count || r->end > count)
        return job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--fix %s: there are %" PRId64 " %s, numbered from 0", s->text,
                        count, what);
    if (r->first >= r->end)
        return job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--fix %s: the range holds no %s", s->text, what);
    return CORRIE_OK;
}

static const variable_table *scan_table(scanner *s) {
    s->at += strspn(s->at, " ");
    const size_t length = strcspn(s->at, "[, ");
    char names[256] = "";
    for (const variable_table *table = s->tables; table < s->tables + s->table_count; table++) {
        if (strlen(table->name) == length && strncmp(table->name, s->at, length) == 0) {
            s->at += length;
            return table;
        }
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used > 0 ? ", " : "", table->name);
    }
    job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--fix %s: no such table; the tables are %s", s->text, names);
    return NULL;
}

static corrie_status scan_indices(scanner *s, selection *chosen) {
    chosen->rows = (range){0, chosen->table->rows};
    chosen->cols = (range){0, chosen->table->cols};
    if (!accept(s, '['))
        return CORRIE_OK;
    TRY(scan_range(s, "rows", &chosen->rows));
    if (accept(s, ','))
        TRY(scan_range(s, "components", &chosen->cols));
    return accept(s, ']') ? CORRIE_OK : malformed(s);
}

/* Marks in `mask` what one flag selects of `table`. */
static corrie_status mark(scanner *s, const variable_table *table, uint8_t *mask, bool *is_marked) {
    do {
        selection chosen = {.table = scan_table(s)};
        if (!chosen.table)
            return CORRIE_INVALID_ARGUMENT;
        TRY(scan_indices(s, &chosen));
        for (int64_t row = chosen.rows.first; chosen.table == table && row < chosen.rows.end; row++) {
            memset(mask + row * table->cols + chosen.cols.first, 1, (size_t)(chosen.cols.end - chosen.cols.first));
            *is_marked = true;
        }
    } while (accept(s, ','));
    return accept(s, '\0') ? CORRIE_OK : malformed(s);
}

static corrie_status fix_table(scanner *s, corrie_problem *problem, const variable_table *table) {
    uint8_t *mask = calloc((size_t)(table->rows * table->cols) + 1, 1);
    if (!mask)
        return job_fail(s->job, CORRIE_OUT_OF_MEMORY, "out of memory for --fix");
    bool is_marked = false;
    corrie_status status = CORRIE_OK;
    for (int i = 0; status == CORRIE_OK && (s->at = s->text = flags_text(&s->job->flags, "fix", i)); i++)
        status = mark(s, table, mask, &is_marked);
    if (status == CORRIE_OK && is_marked) {
        const corrie_array view = corrie_host_array(mask, CORRIE_UINT8, table->rows, table->cols);
        status = check_device(s->job, corrie_problem_set_fixed(problem, table->name, &view));
    }
    free(mask);
    return status;
}

corrie_status fix_variables(job *j, corrie_problem *problem, const variable_table *tables, int table_count) {
    scanner s = {.job = j, .tables = tables, .table_count = table_count};
    for (int i = 0; i < table_count && flags_given(&j->flags, "fix"); i++)
        TRY(fix_table(&s, problem, &tables[i]));
    return CORRIE_OK;
}
