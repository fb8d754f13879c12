/* What a model says about its tables and constants. */
#include <string.h>

#include "core/options.h"
#include "model/model.h"

const char *corrie_manifold_name(corrie_manifold manifold) {
    static const char *const names[] = {"real", "angle", "unit", "so3", "se2", "se3"};
    return (unsigned)manifold < (unsigned)CORRIE_COUNT_OF(names) ? names[manifold] : NULL;
}

int corrie_model_table_count(const corrie_model *model) {
    return model ? model->variable_count + model->residual_count : 0;
}

/* NULL unless that is the number of a residual table. */
static const corrie_model_residual *residual_table(const corrie_model *model, int table) {
    if (!model || table < model->variable_count || table >= corrie_model_table_count(model))
        return NULL;
    return &model->residuals[table - model->variable_count];
}

int corrie_model_find_table(const corrie_model *model, const char *name) {
    for (int table = 0; name && table < corrie_model_table_count(model); table++) {
        const corrie_model_residual *r = residual_table(model, table);
        if (strcmp(r ? r->name : model->variables[table].name, name) == 0)
            return table;
    }
    return -1;
}

corrie_status corrie_model_describe_table(const corrie_model *model, int table, corrie_table_info *info) {
    if (table < 0 || table >= corrie_model_table_count(model) || !info || info->size <= sizeof info->size)
        return CORRIE_INVALID_ARGUMENT;
    const corrie_model_residual *r = residual_table(model, table);
    corrie_table_info ours = {.size = sizeof ours, .kind = CORRIE_VARIABLE_TABLE};
    if (r)
        ours.kind = r->is_cost ? CORRIE_COST_TABLE : CORRIE_RESIDUAL_TABLE;
    ours.name = r ? r->name : model->variables[table].name;
    ours.components = r ? r->size : model->variables[table].size;
    ours.arguments = r ? r->argument_count : 0;
    ours.columns = r ? r->slot_count + r->data_size : ours.components;
    ours.manifold = r ? CORRIE_MANIFOLD_REAL : model->variables[table].manifold;
    ours.tangent_size = r ? 0 : model->variables[table].tangent_size;
    corrie_report_write(info, &ours, sizeof ours);
    return CORRIE_OK;
}

corrie_status corrie_model_describe_argument(const corrie_model *model, int table, int argument,
                                             corrie_argument_info *info) {
    const corrie_model_residual *r = residual_table(model, table);
    if (!r || argument < 0 || argument >= r->argument_count || !info || info->size <= sizeof info->size)
        return CORRIE_INVALID_ARGUMENT;
    const corrie_model_argument *a = &r->arguments[argument];
    const corrie_argument_info ours = {sizeof ours, a->name, a->variable, a->variable < 0 ? a->size : 1,
                                       a->manifold, a->size};
    corrie_report_write(info, &ours, sizeof ours);
    return CORRIE_OK;
}

int corrie_model_constant_count(const corrie_model *model) {
    return model ? model->constant_count : 0;
}

int corrie_model_find_constant(const corrie_model *model, const char *name) {
    for (int k = 0; name && k < corrie_model_constant_count(model); k++) {
        if (strcmp(model->constants[k].name, name) == 0)
            return k;
    }
    return -1;
}

corrie_status corrie_model_describe_constant(const corrie_model *model, int constant, corrie_constant_info *info) {
    if (constant < 0 || constant >= corrie_model_constant_count(model) || !info || info->size <= sizeof info->size)
        return CORRIE_INVALID_ARGUMENT;
    const corrie_model_constant *c = &model->constants[constant];
    const corrie_constant_info ours = {sizeof ours, c->name, c->manifold, c->size};
    corrie_report_write(info, &ours, sizeof ours);
    return CORRIE_OK;
}
