/* Opening inputs, and checking the paths of results. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ranks.h"

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

corrie_status job_open_file(job *j, const char *path, corrie_file **file) {
    TRY(check_host(j, corrie_file_open(j->host, path, &j->file_options, file)));
    j->has_read_delimited_text |= corrie_file_get_format(*file) == CORRIE_FORMAT_DELIMITED;
    return CORRIE_OK;
}

corrie_status job_read_table(job *j, const char *path, corrie_table **table, corrie_file_format *format) {
    corrie_file *file = NULL;
    TRY(job_open_file(j, path, &file));
    *format = corrie_file_get_format(file);
    const corrie_status status = check_host(j, corrie_file_read_table(file, table));
    corrie_file_destroy(file);
    return status;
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

static bool stat_folder_of(const char *path, struct stat *facts) {
    char folder[PATH_MAX];
    const int length = snprintf(folder, sizeof folder, "%.*s.", (int)(base_name(path) - path), path);
    return length < (int)sizeof folder && stat(folder, facts) == 0;
}

bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    const bool both_exist = stat(a, &first) == 0 && stat(b, &second) == 0;
    if (!both_exist &&
        (strcmp(base_name(a), base_name(b)) != 0 || !stat_folder_of(a, &first) || !stat_folder_of(b, &second)))
        return strcmp(a, b) == 0;
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino && !S_ISCHR(first.st_mode);
}

static bool is_redirected_to_stdin(const char *path) {
    struct stat named, in;
    return stat(path, &named) == 0 && fstat(STDIN_FILENO, &in) == 0 && named.st_dev == in.st_dev &&
           named.st_ino == in.st_ino && S_ISREG(in.st_mode);
}

corrie_status job_protect_input(job *j, const char *input, const char *output) {
    if (!input || !output || strcmp(output, "-") == 0 || !job_leads(j))
        return CORRIE_OK;
    if (strcmp(input, "-") == 0 ? !is_redirected_to_stdin(output) : !is_same_file(input, output))
        return CORRIE_OK;
    return job_fail(j, CORRIE_INVALID_ARGUMENT, "%s: it is an input, and a result of another kind would replace it",
                    output);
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
