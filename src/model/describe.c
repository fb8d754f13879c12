/* What a model says about its tables. */
#include <string.h>

#include "core/options.h"
#include "model/model.h"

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
    corrie_table_info ours = {.size = sizeof ours, .kind = r ? CORRIE_RESIDUAL_TABLE : CORRIE_VARIABLE_TABLE};
    ours.name = r ? r->name : model->variables[table].name;
    ours.components = r ? r->size : model->variables[table].size;
    ours.arguments = r ? r->argument_count : 0;
    ours.columns = r ? r->slot_count + r->data_size : ours.components;
    corrie_report_write(info, &ours, sizeof ours);
    return CORRIE_OK;
}

corrie_status corrie_model_describe_argument(const corrie_model *model, int table, int argument,
                                             corrie_argument_info *info) {
    const corrie_model_residual *r = residual_table(model, table);
    if (!r || argument < 0 || argument >= r->argument_count || !info || info->size <= sizeof info->size)
        return CORRIE_INVALID_ARGUMENT;
    const corrie_model_argument *a = &r->arguments[argument];
    const corrie_argument_info ours = {sizeof ours, a->name, a->variable, a->variable < 0 ? a->size : 1};
    corrie_report_write(info, &ours, sizeof ours);
    return CORRIE_OK;
}
