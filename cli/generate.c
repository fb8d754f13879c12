/* corrie generate */
#include <inttypes.h>

#include "interrupt.h"
#include "task.h"

static void declare_flags(job *j) {
    flags_add(&j->flags, "output", "PATH", "the file to write; an ending of .gz or .bz2 compresses it");
    flags_add(&j->flags, "seed", "N", "another seed gives another problem of the same kind [1]");
    flags_add_field(&j->flags, corrie_context_option_table(), &j->context_options, "threads");
}

static void print_families(FILE *out) {
    fputs("Families:\n", out);
    const corrie_family *family;
    for (int i = 0; (family = corrie_family_at(i)); i++)
        fprintf(out, "  %-8s%s (%" PRId64 " to %" PRId64 ")\n", family->name, family->help, family->min_size,
                family->max_size);
    fputc('\n', out);
}

static corrie_status read_seed(job *j, int64_t *seed) {
    const char *text = flags_text(&j->flags, "seed", 0), *end = text;
    *seed = 1;
    if (text && !(scan_count(&end, seed) && *end == '\0'))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--seed must be a whole number of up to 18 digits, not \"%s\"",
                        text);
    return CORRIE_OK;
}

static corrie_status generate_bundle(job *j, const char *name, uint64_t seed, const char *path) {
    corrie_bundle *bundle = NULL;
    TRY(check_host(j, corrie_generate_bundle(j->host, name, seed, &bundle)));
    report_bundle(j, bundle);
    interrupt_hold();
    const double began = clock_seconds();
    const corrie_status status = job_wrote(j, began, corrie_write_bundle(j->host, path, bundle));
    corrie_bundle_destroy(bundle);
    return status;
}

static corrie_status generate_graph(job *j, const char *name, uint64_t seed, const char *path) {
    corrie_pose_graph *graph = NULL;
    TRY(check_host(j, corrie_generate_pose_graph(j->host, name, seed, &graph)));
    report_graph(j, CORRIE_FORMAT_G2O, graph);
    interrupt_hold();
    const double began = clock_seconds();
    const corrie_status status = job_wrote(j, began, corrie_write_pose_graph(j->host, path, graph));
    corrie_pose_graph_destroy(graph);
    return status;
}

static corrie_status generate_matrix(job *j, const char *name, uint64_t seed, const char *path) {
    corrie_triplets *triplets = NULL;
    TRY(check_host(j, corrie_generate_triplets(j->host, name, seed, &triplets)));
    report_string(&j->report, "format", corrie_file_format_name(CORRIE_FORMAT_MATRIX_MARKET));
    report_integer(&j->report, "rows", triplets->rows);
    report_integer(&j->report, "cols", triplets->cols);
    report_integer(&j->report, "nonzeros", triplets->values.rows);
    interrupt_hold();
    const double began = clock_seconds();
    const corrie_status status = job_wrote(j, began, corrie_write_triplets(j->host, path, triplets));
    corrie_triplets_destroy(triplets);
    return status;
}

static corrie_status run(job *j) {
    const char *name = flags_text(&j->flags, NULL, 0), *path = flags_text(&j->flags, "output", 0);
    const corrie_family *family = NULL;
    int64_t seed;
    TRY(read_seed(j, &seed));
    TRY(job_start_light(j));
    TRY(check_host(j, corrie_family_find(j->host, name, &family)));
    if (!path)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "say where to write the problem, with -o FILE");
    TRY(job_check_output(j, (const corrie_file_format[]){family->format, CORRIE_FORMAT_UNKNOWN}));
    if (family->format == CORRIE_FORMAT_G2O)
        return generate_graph(j, name, (uint64_t)seed, path);
    return (family->format == CORRIE_FORMAT_BAL ? generate_bundle : generate_matrix)(j, name, (uint64_t)seed, path);
}

const command generate_command = {
    .name = "generate",
    .operands = "FAMILY-SIZE -o FILE",
    .summary = "Write a test problem of any size",
    .success = "ok",
    .least_operands = 1,
    .most_operands = 1,
    .declare_flags = declare_flags,
    .print_more_help = print_families,
    .run = run,
};
