#include "job.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ranks.h"

corrie_status job_open(job *j, bool json) {
    *j = (job){0};
    corrie_context_options_init(&j->context_options, sizeof j->context_options);
    corrie_file_options_init(&j->file_options, sizeof j->file_options);
    corrie_fit_options_init(&j->fit_options, sizeof j->fit_options);
    corrie_inverse_options_init(&j->inverse_options, sizeof j->inverse_options);
    corrie_minimize_options_init(&j->minimize_options, sizeof j->minimize_options);
    corrie_matrix_options_init(&j->matrix_options, sizeof j->matrix_options);
    corrie_solver_options_init(&j->solver_options, sizeof j->solver_options);
    corrie_ordering_options_init(&j->ordering_options, sizeof j->ordering_options);
    return report_open(&j->report, json) ? CORRIE_OK : job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory");
}

static corrie_status await_device(job *j) {
    if (!j->starter.is_running)
        return CORRIE_OK;
    const double began = clock_seconds();
    pthread_join(j->starter.thread, NULL);
    j->starter.is_running = false;
    j->seconds.start = clock_seconds() - began;
    return j->starter.status;
}

void job_close(job *j) {
    (void)await_device(j);
    corrie_context_destroy(j->device);
    corrie_context_destroy(j->host);
    flags_free(&j->flags);
}

corrie_status job_fail(job *j, corrie_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(j->message, sizeof j->message, format, arguments);
    va_end(arguments);
    return status;
}

void job_add_to_message(job *j, const char *format, ...) {
    const size_t used = strlen(j->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(j->message + used, sizeof j->message - used, format, arguments);
    va_end(arguments);
}

void job_warn(job *j, const char *format, ...) {
    j->warning_count += j->warning_count < MAX_WARNINGS;
    char *warning = j->warnings[j->warning_count - 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning, sizeof j->warnings[0], format, arguments);
    va_end(arguments);
    fputs("corrie: warning: ", stderr);
    print_plain(stderr, warning);
    fputc('\n', stderr);
}

void job_report_warnings(job *j) {
    if (!j->report.json || j->warning_count == 0)
        return;
    report_begin_list(&j->report, "warnings");
    for (int i = 0; i < j->warning_count; i++)
        report_string(&j->report, NULL, j->warnings[i]);
    report_end(&j->report);
}

static corrie_status check(job *j, const corrie_context *context, corrie_status status) {
    if (status == CORRIE_OK)
        return status;
    snprintf(j->message, sizeof j->message, "%s", context ? corrie_context_message(context) : "out of memory");
    if (status != CORRIE_SYNTAX_ERROR) /* which quotes a model, whose own names may be in back quotes */
        flags_rename_options(&j->flags, j->message);
    return status;
}

corrie_status check_host(job *j, corrie_status status) {
    return check(j, j->host, status);
}

corrie_status check_device(job *j, corrie_status status) {
    return check(j, j->device, status);
}

bool has_answer(corrie_status status) {
    return status == CORRIE_OK || status == CORRIE_ITERATION_LIMIT || status == CORRIE_STALLED ||
           status == CORRIE_CANCELLED;
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool scan_count(const char **text, int64_t *count) {
    int digits = 0;
    for (*count = 0; digits < 18 && isdigit((unsigned char)**text); digits++)
        *count = 10 * *count + (*(*text)++ - '0');
    return digits > 0;
}

/* ---- Devices ---- */

void job_declare_device(job *j) {
    flags_add(&j->flags, "device", "auto|cpu|cuda[:N]",
              "auto takes the GPU if there is one and the job repays starting it; cuda never falls back [auto]");
    flags_add_field(&j->flags, corrie_context_option_table(), &j->context_options, "threads");
    flags_add_field(&j->flags, corrie_context_option_table(), &j->context_options, "memory_limit");
}

static corrie_status read_device_flag(job *j) {
    const char *text = flags_text(&j->flags, "device", 0);
    corrie_context_options *options = &j->context_options;
    if (!text || strcmp(text, "auto") == 0)
        return CORRIE_OK;
    options->backend = strcmp(text, "cpu") == 0 ? CORRIE_BACKEND_CPU : CORRIE_BACKEND_CUDA;
    if (options->backend == CORRIE_BACKEND_CPU || strcmp(text, "cuda") == 0)
        return CORRIE_OK;
    if (strncmp(text, "cuda:", strlen("cuda:")) == 0) {
        const char *index = text + strlen("cuda:");
        if (scan_count(&index, &options->device_index) && *index == '\0')
            return CORRIE_OK;
    }
    return job_fail(j, CORRIE_INVALID_ARGUMENT, "--device must be auto, cpu, cuda or cuda:N, not \"%s\"", text);
}

static corrie_status start_device(job *j) {
    const double began = clock_seconds();
    const corrie_status status = job_is_shared(j)
                                     ? j->ranks->start_device(j)
                                     : check_device(j, corrie_context_create(&j->context_options, &j->device));
    j->seconds.start = clock_seconds() - began;
    return status;
}

static corrie_status start_host(job *j) {
    TRY(read_device_flag(j));
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = CORRIE_BACKEND_CPU;
    options.threads = j->context_options.threads;
    return check_host(j, corrie_context_create(&options, &j->host));
}

static corrie_status start_named_device(job *j) {
    return j->context_options.backend == CORRIE_BACKEND_AUTO && !job_is_shared(j) ? CORRIE_OK : start_device(j);
}

corrie_status job_start_light(job *j) {
    TRY(start_host(j));
    return start_named_device(j);
}

/* Files of this size hold work that repays a GPU, whatever the command. Compression shrinks text about fourfold. */
static bool has_large_operands(const job *j) {
    const double large = 32e6;
    double bytes = 0;
    const char *path;
    for (int i = 0; (path = flags_text(&j->flags, NULL, i)); i++) {
        const char *ending = strrchr(path, '.');
        const bool is_compressed = ending && (strcmp(ending, ".gz") == 0 || strcmp(ending, ".bz2") == 0);
        struct stat file;
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
            bytes += (double)file.st_size * (is_compressed ? 4 : 1);
    }
    return bytes >= large;
}

static void *run_starter(void *data) {
    job *j = data;
    j->starter.status = corrie_context_create(&j->context_options, &j->device);
    return NULL;
}

corrie_status job_start(job *j) {
    TRY(start_host(j));
    if (j->context_options.backend == CORRIE_BACKEND_CPU || job_is_shared(j) || !has_large_operands(j))
        return start_named_device(j);
    j->starter.is_running = pthread_create(&j->starter.thread, NULL, run_starter, j) == 0;
    return j->starter.is_running ? CORRIE_OK : start_device(j);
}

corrie_status job_choose_device(job *j, double expected_cpu_seconds) {
    const corrie_status started = await_device(j);
    TRY(check_device(j, started));
    j->context_options.expected_cpu_seconds = expected_cpu_seconds;
    if (!j->device)
        TRY(start_device(j));
    corrie_context_info info = {.size = sizeof info};
    corrie_context_describe(j->device, &info);
    report_string(&j->report, "device", info.device);
    report_string(&j->report, "device_reason", info.reason);
    report_integer(&j->report, "threads", info.threads);
    return CORRIE_OK;
}

void job_report_usage(job *j) {
    report *r = &j->report;
    corrie_context_info info = {.size = sizeof info};
    corrie_context_describe(j->device, &info);
    report_integer(r, "peak_bytes", info.memory_peak);
    report_begin_object(r, "seconds");
    report_seconds(r, "start", j->seconds.start);
    report_seconds(r, "read", j->seconds.read);
    report_seconds(r, "compile", j->seconds.compile);
    report_seconds(r, "setup", j->seconds.setup);
    report_seconds(r, "solve", j->seconds.solve);
    report_seconds(r, "write", j->seconds.write);
    report_end(r);
}

/* ---- Files ---- */

corrie_status job_open_file(job *j, const char *path, corrie_file **file) {
    TRY(check_host(j, corrie_file_open(j->host, path, &j->file_options, file)));
    j->has_read_delimited_text |= corrie_file_get_format(*file) == CORRIE_FORMAT_DELIMITED;
    return CORRIE_OK;
}

corrie_status job_refuse_shared_pipe(job *j, const char *path) {
    struct stat facts;
    if (!path || !job_is_shared(j))
        return CORRIE_OK;
    if (strcmp(path, "-") != 0 && (stat(path, &facts) != 0 || S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode)))
        return CORRIE_OK;
    return job_fail(j, CORRIE_UNSUPPORTED, "%s: every rank reads this input, so it must be a file and not a pipe",
                    strcmp(path, "-") == 0 ? "standard input" : path);
}

corrie_status job_check_text_flags(job *j) {
    static const char *const names[] = {"skip-lines", "delimiter", "decimal", "header", NULL};
    for (const char *const *name = names; *name && !j->has_read_delimited_text && job_leads(j); name++)
        if (flags_given(&j->flags, *name))
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "--%s is for delimited text, and no input is that", *name);
    return CORRIE_OK;
}

/* Terminals and /dev/null do not count: nothing parses what goes there. */
static bool is_stdout(const char *path) {
    struct stat named, out;
    return strcmp(path, "-") == 0 ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &out) == 0 && named.st_dev == out.st_dev &&
            named.st_ino == out.st_ino && !S_ISCHR(out.st_mode));
}

const corrie_file_format table_formats[] = {CORRIE_FORMAT_DELIMITED, CORRIE_FORMAT_NPY, CORRIE_FORMAT_MATRIX_MARKET,
                                            CORRIE_FORMAT_UNKNOWN};

corrie_status job_check_path(job *j, const char *path, const corrie_file_format *formats) {
    if (!path || !job_leads(j))
        return CORRIE_OK;
    j->result_is_on_stdout |= !j->report.json && is_stdout(path);
    if (j->report.json && is_stdout(path))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--json and the result %s cannot both have standard output", path);
    const corrie_file_format named = corrie_format_of_path(path);
    while (*formats != named && *formats != CORRIE_FORMAT_UNKNOWN)
        formats++;
    if (*formats != named)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "%s: its ending names the format %s, which cannot hold this result",
                        path, corrie_file_format_name(named));
    return check_host(j, corrie_check_writable(j->host, path));
}

corrie_status job_check_output(job *j, const corrie_file_format *formats) {
    return job_check_path(j, flags_text(&j->flags, "output", 0), formats);
}

corrie_status job_wrote(job *j, double began, corrie_status status) {
    j->seconds.write = clock_seconds() - began;
    if (status == CORRIE_OK)
        report_string(&j->report, "output", flags_text(&j->flags, "output", 0));
    return check_host(j, status);
}
