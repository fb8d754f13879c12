/* 'LEFT ~ RIGHT' as a model. Its syntax tree is wrapped in the declarations
 *
 *     variable parameters: real[n]
 *     residual data(ROW: parameters, COLUMN: real, ...) { PARAMETER = ROW[0]; ...; return RIGHT - LEFT }
 *
 * with no text in between, so that errors point into what the user wrote. A cost is a RIGHT without a LEFT. */
#include <stdlib.h>

#include "model/build.h"
#include "model/model.h"

typedef struct names {
    const char *const *parameters, *const *columns;
    int parameter_count, column_count;
    bool is_cost;
} names;

/* A name that the formula uses. */
typedef struct use {
    corrie_name name;
    int parameter, column; /* one is -1; both are for `pi` */
} use;

typedef struct reader {
    corrie_source *source;
    const names *given;
    use *uses;
    int use_count, column_count;
} reader;

/* The counters of the `for`s around an expression. */
typedef struct scope {
    corrie_name name;
    const struct scope *outer;
} scope;

/* The first place of a name in a list from `from` on, or -1. */
static int find_name(corrie_name name, const char *const *list, int from, int count) {
    for (int k = from; k < count; k++) {
        if (corrie_name_is(name, list[k]))
            return k;
    }
    return -1;
}

static corrie_status add_use(reader *r, corrie_name name) {
    for (int k = 0; k < r->use_count; k++) {
        if (corrie_names_equal(r->uses[k].name, name))
            return CORRIE_OK;
    }
    const names *given = r->given;
    const int parameter = find_name(name, given->parameters, 0, given->parameter_count);
    const int column = find_name(name, given->columns, 0, given->column_count);
    if (parameter < 0 && column < 0 && !corrie_name_is(name, "pi"))
        return SYNTAX_ERROR(r->source, name.at, "'%.*s' is neither a column nor a parameter", NAME_ARGUMENTS(name));
    if (parameter >= 0 && column >= 0)
        return SYNTAX_ERROR(r->source, name.at, "'%.*s' is both a column and a parameter", NAME_ARGUMENTS(name));
    if (parameter >= 0 && find_name(name, given->parameters, parameter + 1, given->parameter_count) >= 0)
        return SYNTAX_ERROR(r->source, name.at, "the parameter '%.*s' is given twice", NAME_ARGUMENTS(name));
    if (column >= 0 && find_name(name, given->columns, column + 1, given->column_count) >= 0)
        return SYNTAX_ERROR(r->source, name.at, "two columns are named '%.*s'", NAME_ARGUMENTS(name));
    if (column >= 0 && ++r->column_count > CORRIE_MAX_DATA_SIZE)
        return LIMIT_ERROR(r->source, name.at, "a formula may use at most %d columns", CORRIE_MAX_DATA_SIZE);
    r->uses[r->use_count++] = (use){name, parameter, column};
    return CORRIE_OK;
}

static corrie_status find_uses(reader *r, const corrie_expression *e, const scope *counters) {
    if (e->kind == EXPRESSION_NAME) {
        while (counters && !corrie_names_equal(counters->name, e->name))
            counters = counters->outer;
        return counters ? CORRIE_OK : add_use(r, e->name);
    }
    const scope inner = {e->name, counters};
    for (const corrie_expression *part = e->parts; part; part = part->next)
        CORRIE_TRY(find_uses(r, part, e->kind == EXPRESSION_FOR && part == e->parts ? &inner : counters));
    return CORRIE_OK;
}

static corrie_status check_parameters_are_used(const reader *r, const char *at) {
    if (r->given->parameter_count == 0)
        return SYNTAX_ERROR(r->source, at, "a formula needs at least one parameter");
    for (int parameter = 0; parameter < r->given->parameter_count; parameter++) {
        int k = 0;
        while (k < r->use_count && r->uses[k].parameter != parameter)
            k++;
        if (k == r->use_count)
            return SYNTAX_ERROR(r->source, at, "the formula does not use the parameter '%.200s'",
                                r->given->parameters[parameter]);
    }
    return CORRIE_OK;
}

static int by_column(const void *a, const void *b) {
    return ((const use *)a)->column - ((const use *)b)->column;
}

static corrie_name made_name(const char *text, const char *at) {
    return (corrie_name){.text = text, .length = (int)strlen(text), .at = at};
}

/* The tree that one use adds: an argument, or an assignment. */
typedef struct use_tree {
    corrie_parameter argument;
    corrie_assignment assignment;
    corrie_expression component, row, index;
} use_tree;

typedef struct formula_tree {
    corrie_declaration variable, residual;
    corrie_parameter row;
    corrie_expression difference;
    use_tree uses[];
} formula_tree;

static void declare_uses(const reader *r, formula_tree *tree) {
    corrie_parameter *last = &tree->row;
    for (int k = 0; k < r->use_count; k++) {
        const use *u = &r->uses[k];
        use_tree *t = &tree->uses[k];
        const char *at = u->name.at;
        if (u->column >= 0) {
            t->argument = (corrie_parameter){.name = u->name, .type = {made_name("real", at), {0, 1, 1}}};
            last->next = &t->argument;
            last = last->next;
        } else if (u->parameter >= 0) {
            t->index = (corrie_expression){.kind = EXPRESSION_NUMBER, .at = at, .number = u->parameter};
            t->row = (corrie_expression){.kind = EXPRESSION_NAME, .at = at, .name = tree->row.name, .next = &t->index};
            t->component = (corrie_expression){.kind = EXPRESSION_INDEX, .at = at, .parts = &t->row};
            t->assignment = (corrie_assignment){u->name, &t->component, tree->residual.assignments};
            tree->residual.assignments = &t->assignment;
        }
    }
}

static corrie_status declare(const reader *r, corrie_expression *left, corrie_expression *right,
                             corrie_declaration **declarations) {
    formula_tree *tree = corrie_source_alloc(r->source, sizeof *tree + (size_t)r->use_count * sizeof *tree->uses);
    if (!tree)
        return CORRIE_OUT_OF_MEMORY;
    const char *at = r->source->text;
    if (left) {
        left->joiner = '-';
        left->joiner_at = right->joiner_at;
    }
    right->next = left;
    tree->difference = (corrie_expression){.kind = EXPRESSION_CHAIN, .at = at, .parts = right};
    tree->variable = (corrie_declaration){.kind = DECLARATION_VARIABLE,
                                          .name = made_name("parameters", at),
                                          .type = {made_name("real", at), {1, r->given->parameter_count, 1}},
                                          .next = &tree->residual};
    /* No name in a formula can hold a back quote. */
    tree->row = (corrie_parameter){.name = made_name("`row`", at), .type = {tree->variable.name, {0, 1, 1}}};
    tree->residual = (corrie_declaration){.kind = DECLARATION_RESIDUAL,
                                          .is_cost = !left,
                                          .name = made_name("data", at),
                                          .parameter_count = 1 + r->column_count,
                                          .parameters = &tree->row,
                                          .result = left ? &tree->difference : right};
    declare_uses(r, tree);
    *declarations = &tree->variable;
    return CORRIE_OK;
}

static corrie_status read_formula(corrie_source *source, const void *given, corrie_declaration **declarations) {
    corrie_expression *left = NULL, *right = NULL;
    reader r = {.source = source, .given = given};
    CORRIE_TRY(r.given->is_cost ? corrie_parse_cost(source, &right) : corrie_parse_formula(source, &left, &right));
    r.uses = corrie_source_alloc(source, (CORRIE_MAX_VARIABLE_SIZE + CORRIE_MAX_DATA_SIZE + 1) * sizeof *r.uses);
    if (!r.uses)
        return CORRIE_OUT_OF_MEMORY;
    if (left)
        CORRIE_TRY(find_uses(&r, left, NULL));
    CORRIE_TRY(find_uses(&r, right, NULL));
    CORRIE_TRY(check_parameters_are_used(&r, right->at));
    qsort(r.uses, (size_t)r.use_count, sizeof *r.uses, by_column);
    return declare(&r, left, right, declarations);
}

static corrie_status check_names(corrie_context *context, const char *call, const char *what, const char *const *list,
                                 int count) {
    if (count < 0)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s: '%s_count' is negative", call, what);
    for (int k = 0; k < count; k++) {
        if (!list || !list[k])
            return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s: '%s_names[%d]' is NULL", call, what, k);
    }
    return CORRIE_OK;
}

static corrie_status make_model(corrie_context *context, const char *formula, const names *given,
                                corrie_model **model) {
    const char *call = given->is_cost ? "corrie_model_from_cost" : "corrie_model_from_formula";
    if (model)
        *model = NULL;
    CORRIE_TRY(corrie_context_check(context));
    if (!formula || !model)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s: '%s' is NULL", call, formula ? "model" : "formula");
    if (given->parameter_count > CORRIE_MAX_VARIABLE_SIZE)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "a formula may have at most %d parameters, not %d",
                           CORRIE_MAX_VARIABLE_SIZE, given->parameter_count);
    CORRIE_TRY(check_names(context, call, "parameter", given->parameters, given->parameter_count));
    CORRIE_TRY(check_names(context, call, "column", given->columns, given->column_count));
    return corrie_model_build(context, formula, "formula", read_formula, given, model);
}

corrie_status corrie_model_from_formula(corrie_context *context, const char *formula,
                                        const char *const *parameter_names, int parameter_count,
                                        const char *const *column_names, int column_count, corrie_model **model) {
    return make_model(context, formula, &(names){parameter_names, column_names, parameter_count, column_count, false},
                      model);
}

corrie_status corrie_model_from_cost(corrie_context *context, const char *formula, const char *const *parameter_names,
                                     int parameter_count, const char *const *column_names, int column_count,
                                     corrie_model **model) {
    return make_model(context, formula, &(names){parameter_names, column_names, parameter_count, column_count, true},
                      model);
}
