/* Opening a file: its bytes are read once, decompressed and recognised. They are copied rather than mapped, because a
 * mapped file that another process shortens kills its reader. */
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/options.h"
#include "io/decimal.h"

enum {
    READ_BLOCK = 4 << 20,
    PIPE_BLOCK = 64 << 10,
    MOST_EXPANSION = 200,
    LEAST_LIMIT = 256 << 20
};

static const corrie_file_options defaults = {
    .size = sizeof defaults, .max_file_size = CORRIE_AUTO, .skip_lines = CORRIE_AUTO};

static const corrie_option fields[] = {
    {CORRIE_OPTION_OF(corrie_file_options, max_file_size), .help = "the most that a file may hold once decompressed",
     .kind = CORRIE_OPTION_BYTES, .may_be_auto = 1, .minimum = 1, .maximum = 0x1p60},
    {CORRIE_OPTION_OF(corrie_file_options, skip_lines), .help = "lines to skip at the top of a table",
     .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1, .minimum = 0, .maximum = 0x1p60},
    {CORRIE_OPTION_OF(corrie_file_options, delimiter), .help = "what separates a table's columns",
     .kind = CORRIE_OPTION_CHOICE,
     .choices = (const char *const[]){"auto", "comma", "semicolon", "tab", "bar", "space", NULL}},
    {CORRIE_OPTION_OF(corrie_file_options, decimal), .help = "a table's decimal mark", .kind = CORRIE_OPTION_CHOICE,
     .choices = (const char *const[]){"auto", "point", "comma", NULL}},
    {CORRIE_OPTION_OF(corrie_file_options, header), .help = "whether a table's first row names its columns",
     .kind = CORRIE_OPTION_CHOICE, .choices = (const char *const[]){"auto", "yes", "no", NULL}},
    {CORRIE_OPTION_OF(corrie_file_options, skip_unknown_tags),
     .help = "skip the lines of a pose graph whose tag is unknown", .kind = CORRIE_OPTION_FLAG},
};

static const corrie_option_table option_table = {"corrie_file_options", sizeof defaults, &defaults, fields,
                                                 .count = CORRIE_COUNT_OF(fields)};

void corrie_file_options_init(corrie_file_options *options, size_t size) {
    corrie_options_init(&option_table, options, size);
}

const corrie_option_table *corrie_file_option_table(void) {
    return &option_table;
}

corrie_status corrie_bytes_reserve(corrie_file *file, corrie_bytes *bytes, int64_t more) {
    if (more > bytes->limit - bytes->size)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_TOO_LARGE,
                              "the content passes the limit of %lld bytes; `max_file_size` sets that",
                              (long long)bytes->limit);
    if (bytes->data && bytes->size + more <= bytes->capacity)
        return CORRIE_OK;
    const int64_t capacity = corrie_min(corrie_max(bytes->size + more, 2 * bytes->capacity), bytes->limit);
    char *data = corrie_host_resize(&file->arena, bytes->data, capacity + CORRIE_FILE_PADDING, 1);
    if (!data)
        return CORRIE_OUT_OF_MEMORY;
    bytes->data = data;
    bytes->capacity = capacity;
    return CORRIE_OK;
}

corrie_status corrie_cannot_read(const corrie_file *file, int error) {
    char reason[128];
    return CORRIE_FAIL_AT(file, NULL, CORRIE_FILE_ERROR, "cannot read: %s", strerror_r(error, reason, sizeof reason));
}

bool corrie_read_range(int descriptor, char *data, int64_t offset, int64_t size) {
    for (int64_t done = 0; done < size;) {
        const ssize_t got = pread(descriptor, data + done, (size_t)(size - done), offset + done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += corrie_max(got, 0);
    }
    return true;
}

/* Reads on all threads. If anything is amiss it leaves `bytes` empty, for read_to_end() to start again or say why. */
static corrie_status read_regular(corrie_file *file, int descriptor, int64_t size, corrie_bytes *bytes) {
    CORRIE_TRY(corrie_bytes_reserve(file, bytes, size));
    bool whole = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : whole) num_threads(file->context->threads) if (size > READ_BLOCK)
    for (int64_t from = 0; from < size; from += READ_BLOCK)
        whole = whole && corrie_read_range(descriptor, bytes->data + from, from, corrie_min(READ_BLOCK, size - from));
    if (whole && lseek(descriptor, size, SEEK_SET) == size)
        bytes->size = size;
    return CORRIE_OK;
}

/* Four NULs begin no format, and an endless source of them should not be read up to the limit. */
static bool is_hopeless(const corrie_bytes *bytes) {
    return bytes->size >= 4 && memcmp(bytes->data, "\0\0\0\0", 4) == 0;
}

static corrie_status read_to_end(corrie_file *file, int descriptor, corrie_bytes *bytes) {
    char block[PIPE_BLOCK];
    CORRIE_TRY(corrie_bytes_reserve(file, bytes, 0));
    while (!is_hopeless(bytes)) {
        const ssize_t got = read(descriptor, block, sizeof block);
        if (got == 0)
            break;
        if (got > 0) {
            CORRIE_TRY(corrie_bytes_reserve(file, bytes, got));
            memcpy(bytes->data + bytes->size, block, (size_t)got);
            bytes->size += got;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, -1);
        } else if (errno != EINTR) {
            return corrie_cannot_read(file, errno);
        }
    }
    return CORRIE_OK;
}

static corrie_status read_path(corrie_file *file, const char *path, corrie_bytes *bytes) {
    const int descriptor =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return corrie_cannot_read(file, errno);
    struct stat facts;
    corrie_status status = CORRIE_OK;
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0)
        status = read_regular(file, descriptor, facts.st_size, bytes);
    if (status == CORRIE_OK)
        status = read_to_end(file, descriptor, bytes);
    close(descriptor);
    return status;
}

static corrie_status copy_memory(corrie_file *file, const void *memory, size_t size, corrie_bytes *bytes) {
    CORRIE_TRY(corrie_bytes_reserve(file, bytes, size > INT64_MAX ? INT64_MAX : (int64_t)size));
    memcpy(bytes->data, memory, size);
    bytes->size = (int64_t)size;
    return CORRIE_OK;
}

/* Fills the file from `memory`, or from `path` if that is NULL. */
static corrie_status load(corrie_file *file, const char *path, const void *memory, size_t size) {
    const bool automatic = file->options.max_file_size == CORRIE_AUTO;
    const int64_t half_memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
    corrie_bytes bytes = {.limit = automatic ? corrie_max(half_memory, LEAST_LIMIT) : file->options.max_file_size};
    CORRIE_TRY(memory ? copy_memory(file, memory, size, &bytes) : read_path(file, path, &bytes));
    if (automatic && corrie_is_compressed(&bytes))
        bytes.limit = corrie_min(bytes.limit, corrie_max(MOST_EXPANSION * bytes.size, LEAST_LIMIT));
    CORRIE_TRY(corrie_decompress(file, &bytes));
    file->size = bytes.size;
    return corrie_recognise(file, &bytes);
}

static corrie_status create(corrie_context *context, const char *path, const void *memory, size_t size,
                            const corrie_file_options *options, corrie_file **result) {
    if (result)
        *result = NULL;
    CORRIE_TRY(corrie_context_check(context));
    if (!path || !result)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "opening a file needs its name and a place for it");
    corrie_file file = {.arena = {.context = context}, .context = context};
    CORRIE_TRY(corrie_options_read(context, &option_table, options, &file.options));
    corrie_decimal_prepare();

    const char *name = !memory && strcmp(path, "-") == 0 ? "standard input" : path;
    const size_t name_size = strlen(name) + 1;
    corrie_file *kept = corrie_host_alloc(&file.arena, 1, sizeof file + name_size);
    if (!kept)
        return CORRIE_OUT_OF_MEMORY;
    file.name = memcpy(kept + 1, name, name_size);
    const corrie_status status = load(&file, path, memory, size);
    if (status != CORRIE_OK) {
        corrie_arena_release(&file.arena);
        return status;
    }
    *kept = file;
    *result = kept;
    return CORRIE_OK;
}

corrie_status corrie_file_open(corrie_context *context, const char *path, const corrie_file_options *options,
                               corrie_file **file) {
    return create(context, path, NULL, 0, options, file);
}

corrie_status corrie_file_open_memory(corrie_context *context, const char *name, const void *bytes, size_t size,
                                      const corrie_file_options *options, corrie_file **file) {
    return create(context, name, bytes ? bytes : "", bytes ? size : 0, options, file);
}

void corrie_file_destroy(corrie_file *file) {
    if (file)
        corrie_arena_release(&file->arena);
}

corrie_file_format corrie_file_get_format(const corrie_file *file) {
    return file ? file->format : CORRIE_FORMAT_UNKNOWN;
}

int64_t corrie_file_size(const corrie_file *file) {
    return file ? file->size : 0;
}

const char *corrie_file_text(const corrie_file *file) {
    return file && !file->group && file->format != CORRIE_FORMAT_UNKNOWN && file->format != CORRIE_FORMAT_NPY
               ? file->begin
               : NULL;
}
