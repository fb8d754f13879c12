/* The formats: their names, and the endings that stand for them. */
#include "io/formats.h"

#include <string.h>

#include "io/scan.h"

static const struct {
    const char *name, *phrase;
    const char *endings[9];
} formats[] = {
    [CORRIE_FORMAT_UNKNOWN] = {"unknown", "binary data of no known format", {NULL}},
    [CORRIE_FORMAT_BAL] = {"bal", "a BAL file", {".bal"}},
    [CORRIE_FORMAT_MATRIX_MARKET] = {"matrix_market", "a Matrix Market file", {".mtx", ".mm"}},
    [CORRIE_FORMAT_HARWELL_BOEING] = {"harwell_boeing",
                                      "a Harwell-Boeing file",
                                      {".hb", ".rb", ".rua", ".rsa", ".rra", ".rza", ".pua", ".psa"}},
    [CORRIE_FORMAT_NPY] = {"npy", "a NumPy array", {".npy"}},
    [CORRIE_FORMAT_DELIMITED] = {"delimited", "delimited text", {".csv", ".tsv"}},
    [CORRIE_FORMAT_G2O] = {"g2o", "a g2o pose graph", {".g2o"}},
    [CORRIE_FORMAT_TORO] = {"toro", "a TORO pose graph", {".graph"}},
    [CORRIE_FORMAT_NIST] = {"nist", "a NIST StRD regression", {NULL}},
};

const char *corrie_file_format_name(corrie_file_format format) {
    return formats[(unsigned)format < CORRIE_COUNT_OF(formats) ? format : CORRIE_FORMAT_UNKNOWN].name;
}

const char *corrie_format_phrase(corrie_file_format format) {
    return formats[format].phrase;
}

corrie_status corrie_refuse_format(const corrie_file *file, const char *wanted) {
    if (file->format == CORRIE_FORMAT_UNKNOWN)
        return CORRIE_FAIL_AT(file, strchr(file->begin, 0), CORRIE_UNSUPPORTED,
                              "a NUL here shows binary data of no known format, not %s", wanted);
    return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "this is %s, not %s", corrie_format_phrase(file->format),
                          wanted);
}

static bool ends_with(const char *path, size_t length, const char *ending) {
    return length >= strlen(ending) && corrie_starts_with(path + length - strlen(ending), ending);
}

corrie_compression corrie_compression_of_path(const char *path) {
    if (ends_with(path, strlen(path), ".gz"))
        return CORRIE_GZIP;
    return ends_with(path, strlen(path), ".bz2") ? CORRIE_BZIP2 : CORRIE_PLAIN;
}

bool corrie_path_has_ending(const char *path, const char *ending) {
    const bool plain = corrie_compression_of_path(path) == CORRIE_PLAIN;
    return ends_with(path, plain ? strlen(path) : (size_t)(strrchr(path, '.') - path), ending);
}

corrie_file_format corrie_format_of_path(const char *path) {
    for (int format = 0; path && format < CORRIE_COUNT_OF(formats); format++)
        for (const char *const *ending = formats[format].endings; *ending; ending++)
            if (corrie_path_has_ending(path, *ending))
                return (corrie_file_format)format;
    return CORRIE_FORMAT_UNKNOWN;
}

corrie_status corrie_check_ending(corrie_context *context, const char *path, corrie_file_format format) {
    const corrie_file_format named = corrie_format_of_path(path);
    if (named == CORRIE_FORMAT_UNKNOWN || named == format)
        return CORRIE_OK;
    return CORRIE_FAIL(context, CORRIE_UNSUPPORTED, "%s: the ending names %s, but this can be written only as %s (%s)",
                       path, formats[named].phrase, formats[format].phrase, formats[format].endings[0]);
}
