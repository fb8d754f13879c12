#include "selection.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct range {
    int64_t first, end;
} range;

typedef struct selection {
    const task_table *table;
    range rows, cols;
} selection;

typedef struct scanner {
    job *job;
    task *task;
    const char *flag, *text; /* its name and whole value, for messages */
    const char *at;
} scanner;

name_span scan_name(const char **text) {
    const char *at = *text + strspn(*text, " ");
    const char *closing = *at == '`' ? strchr(at + 1, '`') : NULL;
    const char *end = closing ? closing + 1 : at + strcspn(at, "[]=, ");
    *text = end + strspn(end, " ");
    return closing ? (name_span){at + 1, (int)(closing - at - 1)} : (name_span){at, (int)(end - at)};
}

int find_name(const char *const *names, int count, name_span name) {
    for (int i = 0; i < count; i++)
        if (strncmp(names[i], name.text, (size_t)name.length) == 0 && names[i][name.length] == '\0')
            return i;
    return -1;
}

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
    const char *bounds = strcmp(s->flag, "bounds") == 0 ? "=LOW:HIGH" : "", *table = s->task->tables[0].info.name;
    if (s->task->formula)
        return job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--%s %s: expected NAME%s, or several with commas between",
                        s->flag, s->text, bounds);
    return job_fail(s->job, CORRIE_INVALID_ARGUMENT,
                    "--%s %s: expected TABLE, TABLE[ROWS] or TABLE[ROWS,COMPONENTS], such as %s[0]%s or %s[:,0:2]%s",
                    s->flag, s->text, table, bounds, table, bounds);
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
        return job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--%s %s: there are %" PRId64 " %s, numbered from 0", s->flag,
                        s->text, count, what);
    if (r->first >= r->end)
        return job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--%s %s: the range holds no %s", s->flag, s->text, what);
    return CORRIE_OK;
}

static corrie_status choose_parameter(scanner *s, name_span name, selection *chosen) {
    const char *const *names = s->task->parameter_names;
    const int count = s->task->tables[0].info.components, found = find_name(names, count, name);
    *chosen = (selection){s->task->tables, {0, 1}, {found, found + 1}};
    if (found >= 0)
        return CORRIE_OK;
    job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--%s %s: no such parameter; the parameters are", s->flag, s->text);
    for (int i = 0; i < count; i++)
        job_add_to_message(s->job, "%s %s", i ? "," : "", names[i]);
    return CORRIE_INVALID_ARGUMENT;
}

static corrie_status choose_table(scanner *s, name_span name, selection *chosen) {
    const task_table *const tables = s->task->tables, *const end = tables + s->task->variable_count;
    for (const task_table *table = tables; table < end; table++)
        if (find_name(&table->info.name, 1, name) == 0) {
            *chosen = (selection){table,
                                  {0, table->share.total_rows > 0 ? table->share.total_rows : table->start.rows},
                                  {0, table->start.cols}};
            return CORRIE_OK;
        }
    job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--%s %s: no such table; the tables are", s->flag, s->text);
    for (const task_table *table = tables; table < end; table++)
        job_add_to_message(s->job, "%s %s", table > tables ? "," : "", table->info.name);
    return CORRIE_INVALID_ARGUMENT;
}

static corrie_status scan_selection(scanner *s, selection *chosen) {
    const name_span name = scan_name(&s->at);
    if (s->task->formula)
        return choose_parameter(s, name, chosen);
    TRY(choose_table(s, name, chosen));
    if (!accept(s, '['))
        return CORRIE_OK;
    TRY(scan_range(s, "rows", &chosen->rows));
    if (accept(s, ','))
        TRY(scan_range(s, "components", &chosen->cols));
    return accept(s, ']') ? CORRIE_OK : malformed(s);
}

/* How many of this rank's rows come before a row of the whole table. */
static int64_t own_row(const task_table *table, int64_t row) {
    const corrie_array *rows = &table->share.rows;
    int64_t before = 0;
    while (before < rows->rows && ((const int32_t *)rows->data)[before] < row)
        before++;
    return rows->data ? before : row;
}

/* Calls `take` behind each selection in each use of the flag. `data` has two arrays for each variable table. */
static corrie_status scan_flags(scanner *s, corrie_status (*take)(scanner *, const selection *, corrie_array *),
                                corrie_array *data) {
    for (int i = 0; (s->at = s->text = flags_text(&s->job->flags, s->flag, i)); i++) {
        do {
            selection chosen = {0};
            TRY(scan_selection(s, &chosen));
            chosen.rows = (range){own_row(chosen.table, chosen.rows.first), own_row(chosen.table, chosen.rows.end)};
            TRY(take(s, &chosen, data + 2 * (chosen.table - s->task->tables)));
        } while (accept(s, ','));
        if (!accept(s, '\0'))
            return malformed(s);
    }
    return CORRIE_OK;
}

static corrie_status take_fixed(scanner *s, const selection *chosen, corrie_array *mask) {
    const task_table *table = chosen->table;
    const int64_t rows = table->start.rows, cols = table->start.cols;
    if (!mask->data) {
        *mask = corrie_host_array(task_alloc(s->job, s->task, rows * cols, 1), CORRIE_UINT8, rows, cols);
        if (!mask->data)
            return CORRIE_OUT_OF_MEMORY;
        for (int64_t k = 0; table->fixed.data && k < rows * cols; k++)
            ((uint8_t *)mask->data)[k] = ((const uint8_t *)table->fixed.data)[k / cols];
    }
    for (int64_t row = chosen->rows.first; row < chosen->rows.end; row++)
        memset((uint8_t *)mask->data + row * cols + chosen->cols.first, 1,
               (size_t)(chosen->cols.end - chosen->cols.first));
    return CORRIE_OK;
}

corrie_status fix_variables(job *j, task *t) {
    corrie_array *masks = task_alloc(j, t, t->variable_count, 2 * sizeof *masks);
    if (!masks)
        return CORRIE_OUT_OF_MEMORY;
    TRY(scan_flags(&(scanner){.job = j, .task = t, .flag = "fix"}, take_fixed, masks));
    for (int64_t i = 0; i < t->variable_count; i++) {
        const corrie_array *mask = masks[2 * i].data ? &masks[2 * i] : &t->tables[i].fixed;
        if (mask->rows > 0)
            TRY(check_device(j, corrie_problem_set_fixed(t->problem, t->tables[i].info.name, mask)));
    }
    return CORRIE_OK;
}

static void fill(const corrie_array *array, range rows, range cols, double value) {
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t col = cols.first; col < cols.end; col++)
            *element_of(array, row, col) = value;
}

/* A side that is left out keeps what an earlier selection gave it. */
static corrie_status take_bounds(scanner *s, const selection *chosen, corrie_array *sides) {
    const double none[2] = {-INFINITY, INFINITY};
    double bounds[2] = {-INFINITY, INFINITY};
    const corrie_array *start = &chosen->table->start;
    for (int side = 0; side < 2; side++) {
        if (!accept(s, side ? ':' : '='))
            return malformed(s);
        if (!sides[side].data) {
            TRY(task_new_array(s->job, s->task, start->rows, start->cols, &sides[side]));
            fill(&sides[side], (range){0, start->rows}, (range){0, start->cols}, none[side]);
        }
        if (scan_number(&s->at, &bounds[side]))
            fill(&sides[side], chosen->rows, chosen->cols, bounds[side]);
    }
    if (bounds[0] > bounds[1] || bounds[0] == INFINITY || bounds[1] == -INFINITY)
        return job_fail(s->job, CORRIE_INVALID_ARGUMENT, "--bounds %s: no number lies between %g and %g", s->text,
                        bounds[0], bounds[1]);
    return CORRIE_OK;
}

corrie_status bound_variables(job *j, task *t) {
    corrie_array *sides = task_alloc(j, t, t->variable_count, 2 * sizeof *sides);
    if (!sides)
        return CORRIE_OUT_OF_MEMORY;
    TRY(scan_flags(&(scanner){.job = j, .task = t, .flag = "bounds"}, take_bounds, sides));
    for (int64_t i = 0; i < t->variable_count; i++)
        if (sides[2 * i].rows > 0)
            TRY(check_device(
                j, corrie_problem_set_bounds(t->problem, t->tables[i].info.name, &sides[2 * i], &sides[2 * i + 1])));
    return CORRIE_OK;
}
