/* One run of the tool: its flags, its devices, its report, and what the commands share. */
#ifndef CORRIE_CLI_JOB_H
#define CORRIE_CLI_JOB_H

#include <pthread.h>

#include "flags.h"
#include "report.h"

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        const corrie_status tried = (call);                                                                            \
        if (tried != CORRIE_OK)                                                                                        \
            return tried;                                                                                              \
    } while (0)

enum {
    MAX_WARNINGS = 4
};

typedef struct job {
    const struct ranks *ranks; /* or NULL */
    flags flags;
    corrie_context_options context_options;
    corrie_file_options file_options;
    corrie_fit_options fit_options;
    corrie_minimize_options minimize_options;
    corrie_inverse_options inverse_options;
    corrie_matrix_options matrix_options;
    corrie_solver_options solver_options;
    corrie_ordering_options ordering_options;

    corrie_context *host;   /* reads and writes files, as the device is chosen by what they hold */
    corrie_context *device; /* solves */
    struct {
        bool is_running;
        pthread_t thread;
        corrie_status status;
    } starter; /* of the device, while large files are read */
    bool has_read_delimited_text;
    bool result_is_on_stdout;
    struct {
        double start, read, compile, setup, solve, write;
    } seconds;

    report report;
    char message[2048];
    char warnings[MAX_WARNINGS][512];
    int warning_count;
} job;

typedef struct command {
    const char *name;
    const char *operands;
    const char *summary;
    const char *success; /* the report's status if all went well */
    int least_operands, most_operands;
    void (*declare_flags)(job *j);
    void (*print_more_help)(FILE *out); /* may be NULL */
    corrie_status (*run)(job *j);
} command;

extern const command fit_command, minimize_command, solve_command, invert_command, info_command, generate_command,
    devices_command;

/* Sets the default options. Close the job whatever the outcome. */
corrie_status job_open(job *j, bool json);
void job_close(job *j);

/* Each sets the job's message and returns `status`. The checks take it from a context, if `status` is a failure. */
corrie_status job_fail(job *j, corrie_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
corrie_status check_host(job *j, corrie_status status);
corrie_status check_device(job *j, corrie_status status);

void job_add_to_message(job *j, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A warning goes to standard error at once, and into the JSON report at its end. */
void job_warn(job *j, const char *format, ...) __attribute__((format(printf, 2, 3)));
void job_report_warnings(job *j);

/* Whether a solver that returned `status` has an answer worth keeping, converged or not. */
bool has_answer(corrie_status status);

double clock_seconds(void);

/* Reads a whole number of up to 18 digits, and moves *text past it. */
bool scan_count(const char **text, int64_t *count);

/* ---- Devices ---- */

/* --device, --threads and --memory-limit. */
void job_declare_device(job *j);

/* Makes the host's context, and the device's if --device names one, so that its absence is found before any reading. */
corrie_status job_start_light(job *j);

/* The same for a command that solves. If its operands are large files, any GPU is taken, and starts while they are
 * read. */
corrie_status job_start(job *j);

/* Waits for a device that job_start() left starting. It sets no message. */
corrie_status job_await_device(job *j);

/* Makes the device's context if job_start() has not, and reports it. The guess at the job's time does not depend on the
 * thread count, so that the device, and with it the answer's bits, does not either. */
corrie_status job_choose_device(job *j, double expected_cpu_seconds);

/* Reports the peak memory and the times. */
void job_report_usage(job *j);

/* ---- Files ---- */

/* What follows the last slash. */
const char *base_name(const char *path);

corrie_status job_open_file(job *j, const char *path, corrie_file **file);
corrie_status job_read_table(job *j, const char *path, corrie_table **table, corrie_file_format *format);

/* For an input that every rank opens. A pipe would give each some of its bytes, or leave one waiting for a writer. */
corrie_status job_refuse_shared_pipe(job *j, const char *path);

/* Refuses the flags for delimited text if no input was that. */
corrie_status job_check_text_flags(job *j);

/* Checks that a path, unless it is NULL, can be written, and that its ending names no format or one of `formats`, which
 * ends with CORRIE_FORMAT_UNKNOWN. The second is for -o. */
corrie_status job_check_path(job *j, const char *path, const corrie_file_format *formats);
corrie_status job_check_output(job *j, const corrie_file_format *formats);

/* Files that are still to be made are compared by name and folder. Terminals and /dev/null may serve many ends. */
bool is_same_file(const char *a, const char *b);

/* Refuses an output that is the same file as an input of another kind. Either may be NULL. */
corrie_status job_protect_input(job *j, const char *input, const char *output);

extern const corrie_file_format table_formats[];

/* Records the outcome of writing -o, which began at `began`. */
corrie_status job_wrote(job *j, double began, corrie_status status);

#endif
