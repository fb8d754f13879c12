/* A BAL file, as a problem of models/bal.corrie. */
#include <string.h>

#include "task.h"

extern const char bal_model[];

void report_bundle(job *j, const corrie_bundle *bundle) {
    report_string(&j->report, "format", corrie_file_format_name(CORRIE_FORMAT_BAL));
    report_integer(&j->report, "cameras", bundle->cameras.rows);
    report_integer(&j->report, "points", bundle->points.rows);
    report_integer(&j->report, "observations", bundle->observations[0].rows);
}

static corrie_status read_bundle(job *j, task *t) {
    const corrie_status status = check_host(j, corrie_file_read_bundle(t->file, &t->bundle));
    if (status != CORRIE_OK && corrie_file_get_format(t->file) != CORRIE_FORMAT_BAL)
        job_add_to_message(
            j,
            "\nonly a BAL, g2o, TORO or NIST file is a problem by itself; \"corrie fit --help\" shows the other forms");
    TRY(status);
    return task_take_bundle(j, t, t->bundle);
}

corrie_status task_take_bundle(job *j, task *t, const corrie_bundle *whole) {
    corrie_file_destroy(t->file);
    t->file = NULL;
    report_bundle(j, whole);
    const double began = clock_seconds();
    TRY(task_take_model(j, t, began, corrie_model_create(j->host, bal_model, "bal.corrie", &t->model)));
    t->tables[0].start = t->bundle->cameras;
    t->tables[1].start = t->bundle->points;
    memcpy(t->tables[2].arguments, t->bundle->observations, sizeof t->bundle->observations);
    return CORRIE_OK;
}

static corrie_status write_bundle(job *j, task *t, const char *path) {
    corrie_bundle fitted = *t->bundle;
    fitted.cameras = t->tables[0].results[RESULT_VALUES];
    fitted.points = t->tables[1].results[RESULT_VALUES];
    return corrie_write_bundle(j->host, path, &fitted);
}

const task_kind bundle_task = {
    .noun = "a BAL file",
    .output_formats = (const corrie_file_format[]){CORRIE_FORMAT_BAL, CORRIE_FORMAT_UNKNOWN},
    .write = write_bundle,
    .read = read_bundle,
};
