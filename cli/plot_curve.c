/* The chart of a curve fit. If the formula's right side reads one column, both sides are drawn against that, and
 * otherwise the left side against the right. A side is evaluated as the residual of a formula of its own. */
#include <math.h>
#include <string.h>

#include "plot.h"

enum {
    CURVE_POINTS = 2 * CHART_WIDTH,
    MOST_ERROR_BARS = 1000
};

typedef struct side {
    const char *text;
    corrie_model *model;
    corrie_problem *problem;
    corrie_array *arguments;
    int argument_count;
    const char *column; /* the last that it reads */
    corrie_array values;
} side;

static const char *trimmed(job *j, task *t, const char *begin, const char *end) {
    begin += strspn(begin, " ");
    while (end > begin && end[-1] == ' ')
        end--;
    return task_print(j, t, "%.*s", (int)(end - begin), begin);
}

static corrie_status split_formula(job *j, task *t, side *left, side *right) {
    const char *tilde = t->formula;
    for (bool is_quoted = false; *tilde && (is_quoted || *tilde != '~'); tilde++)
        is_quoted ^= *tilde == '`';
    left->text = trimmed(j, t, t->formula, tilde);
    right->text = trimmed(j, t, tilde + (*tilde != '\0'), tilde + strlen(tilde));
    return left->text && right->text ? CORRIE_OK : CORRIE_OUT_OF_MEMORY;
}

static const char *argument_name(const corrie_model *model, int index) {
    corrie_argument_info info = {.size = sizeof info};
    return corrie_model_describe_argument(model, 1, index, &info) == CORRIE_OK ? info.name : NULL;
}

/* A formula must use every parameter, so its left side is a zero that does. */
static corrie_status make_model(job *j, task *t, side *s) {
    const int parameters = t->tables[0].info.components, columns = t->tables[1].info.arguments - 1;
    const char **names = task_alloc(j, t, columns, sizeof *names);
    const char *formula = task_print(j, t, "0 ~ %s", s->text);
    for (int i = 0; formula && i < parameters; i++)
        formula = task_print(j, t, "0 * `%s` + %s", t->parameter_names[i], formula);
    if (!names || !formula)
        return CORRIE_OUT_OF_MEMORY;
    for (int i = 0; i < columns; i++)
        names[i] = argument_name(t->model, i + 1);
    return check_host(
        j, corrie_model_from_formula(j->host, formula, t->parameter_names, parameters, names, columns, &s->model));
}

static corrie_status evaluate(job *j, task *t, const side *s, const corrie_array *arguments, corrie_array *values) {
    const char *table = t->tables[1].info.name;
    TRY(task_new_array(j, t, arguments[0].rows, 1, values));
    TRY(check_host(j, corrie_problem_set_residuals(s->problem, table, arguments, s->argument_count, 0)));
    return check_host(j, corrie_problem_get_residuals(s->problem, table, values));
}

static corrie_status evaluate_at_data(job *j, task *t, side *s) {
    const task_table *parameters = &t->tables[0], *data = &t->tables[1];
    TRY(make_model(j, t, s));
    s->arguments = task_alloc(j, t, data->info.arguments, sizeof *s->arguments);
    if (!s->arguments)
        return CORRIE_OUT_OF_MEMORY;
    s->arguments[s->argument_count++] = data->arguments[0];
    for (int i = 1; i < data->info.arguments; i++) { /* its columns are some of the formula's, in the same order */
        const char *name = argument_name(s->model, s->argument_count);
        if (name && strcmp(name, argument_name(t->model, i)) == 0) {
            s->arguments[s->argument_count++] = data->arguments[i];
            s->column = name;
        }
    }
    TRY(check_host(j, corrie_problem_create(j->host, s->model, CORRIE_DOUBLE, &s->problem)));
    TRY(check_host(
        j, corrie_problem_set_variables(s->problem, parameters->info.name, &parameters->results[RESULT_VALUES])));
    return evaluate(j, t, s, s->arguments, &s->values);
}

/* The fitted line over the data's range of x. Against the right side itself, that is the diagonal. */
static corrie_status trace(job *j, task *t, const side *right, extent range, corrie_array *x, corrie_array *y) {
    TRY(task_new_array(j, t, CURVE_POINTS + 1, 1, x));
    for (int k = 0; k <= CURVE_POINTS; k++)
        *element_of(x, k, 0) = range.low + (range.high - range.low) * k / CURVE_POINTS;
    *y = *x;
    corrie_array arguments[2] = {right->arguments[0], *x};
    arguments[0].rows = x->rows;
    return right->argument_count == 2 ? evaluate(j, t, right, arguments, y) : CORRIE_OK;
}

static void draw_data(chart *c, const corrie_array *x, const corrie_array *y, const corrie_array *weights) {
    chart_begin_marks(c, DATA_COLOUR, 1);
    for (int64_t row = 0; weights && row < x->rows; row++) {
        const double across = *element_of(x, row, 0), sigma = 1 / sqrt(*element_of(weights, row, 0));
        chart_segment(c, across, *element_of(y, row, 0) - sigma, across, *element_of(y, row, 0) + sigma);
    }
    chart_end_marks(c);
    chart_begin_marks(c, DATA_COLOUR, x->rows > MOST_ERROR_BARS ? 3 : 5);
    for (int64_t row = 0; row < x->rows; row++)
        chart_dot(c, *element_of(x, row, 0), *element_of(y, row, 0));
    chart_end_marks(c);
}

static corrie_status draw(job *j, task *t, side *left, side *right, svg *picture) {
    TRY(split_formula(j, t, left, right));
    TRY(evaluate_at_data(j, t, left));
    TRY(evaluate_at_data(j, t, right));
    const bool has_abscissa = right->argument_count == 2;
    const corrie_array *x = has_abscissa ? &right->arguments[1] : &right->values, *weights = &t->tables[1].weights;
    if (!weights->data || weights->rows > MOST_ERROR_BARS)
        weights = NULL;
    chart c = {t->formula, has_abscissa ? right->column : "fitted value", left->text, EMPTY_EXTENT, .y = EMPTY_EXTENT};
    for (int64_t row = 0; row < x->rows; row++) {
        const double sigma = weights ? 1 / sqrt(*element_of(weights, row, 0)) : 0;
        extent_include(&c.x, *element_of(x, row, 0));
        extent_include(&c.y, *element_of(&left->values, row, 0) - sigma);
        extent_include(&c.y, *element_of(&left->values, row, 0) + sigma);
        extent_include(&c.y, *element_of(&right->values, row, 0));
    }
    corrie_array line[2];
    TRY(trace(j, t, right, c.x, &line[0], &line[1]));
    chart_begin(&c, picture);
    draw_data(&c, x, &left->values, weights);
    chart_begin_marks(&c, FIT_COLOUR, 2);
    for (int64_t k = 0; k < line[0].rows; k++)
        chart_line_to(&c, *element_of(&line[0], k, 0), *element_of(&line[1], k, 0));
    chart_end_marks(&c);
    chart_end(&c);
    return CORRIE_OK;
}

corrie_status plot_curve(job *j, task *t, svg *picture) {
    side sides[2] = {{0}};
    if (t->tables[1].info.components > 1) /* vectors make no curve */
        return CORRIE_OK;
    const corrie_status status = draw(j, t, &sides[0], &sides[1], picture);
    for (int i = 0; i < 2; i++) {
        corrie_problem_destroy(sides[i].problem);
        corrie_model_destroy(sides[i].model);
    }
    return status;
}
