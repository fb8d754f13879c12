#include "bundle.h"

extern const char bal_model[];

void bundle_report_sizes(job *j, const corrie_bundle *tables) {
    report_string(&j->report, "format", corrie_file_format_name(CORRIE_FORMAT_BAL));
    report_integer(&j->report, "cameras", tables->cameras.rows);
    report_integer(&j->report, "points", tables->points.rows);
    report_integer(&j->report, "observations", tables->observations[0].rows);
}

corrie_status bundle_set_up(job *j, corrie_precision precision, bundle_problem *b) {
    const double began = clock_seconds();
    TRY(check_device(j, corrie_model_create(j->device, bal_model, "bal.corrie", &b->model)));
    const double parsed = clock_seconds();
    TRY(check_device(j, corrie_problem_create(j->device, b->model, precision, &b->problem)));
    TRY(check_device(j, corrie_problem_set_variables(b->problem, "camera", &b->tables->cameras)));
    TRY(check_device(j, corrie_problem_set_variables(b->problem, "point", &b->tables->points)));
    TRY(check_device(j, corrie_problem_set_residuals(b->problem, "reprojection", b->tables->observations, 3, 0)));
    j->seconds.compile += parsed - began;
    j->seconds.setup += clock_seconds() - parsed;
    return CORRIE_OK;
}

corrie_status bundle_fetch(job *j, const bundle_problem *b) {
    TRY(check_device(j, corrie_problem_get_variables(b->problem, "camera", &b->tables->cameras)));
    return check_device(j, corrie_problem_get_variables(b->problem, "point", &b->tables->points));
}

void bundle_free(const bundle_problem *b) {
    corrie_problem_destroy(b->problem);
    corrie_model_destroy(b->model);
    corrie_bundle_destroy(b->tables);
}
