/* A file that can be divided is held by each rank as its head, which tells the format and the sizes, and then a share
 * of the other lines. The first rank's share includes the head. Any other file is held by the first rank alone. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/shares.h"
#include "io/triplets.h"

enum {
    HEAD_BYTES = 16 << 10
};

/* What the first rank finds, and tells the others. */
typedef struct findings {
    int64_t format, size;
    int64_t head; /* 0 unless it can be divided */
} findings;

static int64_t size_of_regular(int descriptor) {
    struct stat facts;
    return descriptor >= 0 && fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode) ? facts.st_size : -1;
}

/* Whatever is wrong with the file is left for the whole of it to show. */
static corrie_status examine_head(corrie_context *context, const char *path, const corrie_file_options *options,
                                  int descriptor, findings *found) {
    char text[HEAD_BYTES];
    found->size = size_of_regular(descriptor);
    if (found->size <= HEAD_BYTES || !corrie_read_range(descriptor, text, 0, HEAD_BYTES))
        return CORRIE_OK;
    const char *last = memrchr(text, '\n', sizeof text);
    if (!last || memchr(text, 0, sizeof text) || corrie_is_compressed(&(corrie_bytes){text, .size = sizeof text}))
        return CORRIE_OK;
    corrie_file *head = NULL;
    const corrie_status status =
        corrie_file_open_memory(context, path, text, (size_t)(last + 1 - text), options, &head);
    if (status != CORRIE_OK)
        return status == CORRIE_OUT_OF_MEMORY ? status : CORRIE_OK;
    const bool is_allowed = head->options.max_file_size == CORRIE_AUTO || found->size <= head->options.max_file_size;
    if (is_allowed && (head->format == CORRIE_FORMAT_BAL || corrie_starts_coordinates(head)))
        *found = (findings){head->format, found->size, last + 1 - text};
    corrie_file_destroy(head);
    return CORRIE_OK;
}

/* A pipe must be opened only once, so the name is asked first. */
static int open_if_regular(const char *path) {
    struct stat facts;
    if (strcmp(path, "-") == 0 || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Where a rank's lines begin, or -1. */
static int64_t start_of_share(int descriptor, const findings *found, int rank, int ranks) {
    char text[4096];
    int64_t at = found->head - 1 + (int64_t)((double)(found->size - found->head) * rank / ranks);
    for (; rank < ranks && at < found->size; at += (int64_t)sizeof text) {
        const int64_t length = corrie_min((int64_t)sizeof text, found->size - at);
        if (!corrie_read_range(descriptor, text, at, length))
            return -1;
        const char *end = memchr(text, '\n', (size_t)length);
        if (end)
            return at + (end + 1 - text);
    }
    return found->size;
}

static int64_t count_lines(const char *text, int64_t size) {
    int64_t count = 0;
    for (int64_t k = 0; k < size; k++)
        count += text[k] == '\n';
    return count;
}

static corrie_status read_share(corrie_file *file, int descriptor, const findings *found) {
    corrie_group *group = file->group;
    if (descriptor < 0)
        return corrie_cannot_read(file, errno);
    const int64_t begin = start_of_share(descriptor, found, group->rank, group->ranks);
    const int64_t end = start_of_share(descriptor, found, group->rank + 1, group->ranks);
    corrie_bytes bytes = {.limit = found->size};
    bool is_read = size_of_regular(descriptor) == found->size && begin >= 0 && end >= begin;
    if (is_read) {
        CORRIE_TRY(corrie_bytes_reserve(file, &bytes, found->head + end - begin));
        bytes.size = found->head + end - begin;
        is_read = corrie_read_range(descriptor, bytes.data, 0, found->head) &&
                  corrie_read_range(descriptor, bytes.data + found->head, begin, end - begin);
    }
    if (!is_read)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_FILE_ERROR, "cannot read it, or it is not the file that rank 0 sees");
    int64_t *lines = NULL;
    CORRIE_TRY(corrie_slices_find(group, &file->arena, count_lines(bytes.data + found->head, end - begin), &lines));
    file->own_lines = bytes.data + (group->rank == 0 ? 0 : found->head);
    file->skipped_lines = lines[group->rank];
    return corrie_recognise(file, &bytes);
}

static corrie_status open_shared(corrie_group *group, const char *path, const corrie_file_options *options,
                                 int *descriptor, corrie_file **file) {
    corrie_context *context = group->context;
    findings found = {0};
    if (group->rank == 0) {
        *descriptor = open_if_regular(path);
        CORRIE_TRY(examine_head(context, path, options, *descriptor, &found));
    }
    if (group->rank == 0 && found.head == 0) {
        CORRIE_TRY(corrie_file_open(context, path, options, file));
        found = (findings){(*file)->format, .size = (*file)->size};
    }
    CORRIE_TRY(corrie_group_add_on_host(group, &found, sizeof found / sizeof(int64_t), CORRIE_INT64));
    if (!*file)
        CORRIE_TRY(corrie_file_open_memory(context, path, "#", 1, options, file)); /* a name, without content so far */
    (*file)->group = group;
    (*file)->format = (corrie_file_format)found.format;
    (*file)->size = found.size;
    if (found.head == 0)
        return CORRIE_OK;
    if (group->rank > 0)
        *descriptor = open_if_regular(path);
    return read_share(*file, *descriptor, &found);
}

corrie_status corrie_share_open(corrie_context *context, const char *path, const corrie_file_options *options,
                                corrie_file **file) {
    corrie_group *group = context ? corrie_group_of(context) : NULL;
    if (!group || !path || !file)
        return corrie_group_conclude(group, corrie_file_open(context, path, options, file));
    int descriptor = -1;
    *file = NULL;
    const corrie_status status = corrie_group_conclude(group, open_shared(group, path, options, &descriptor, file));
    if (descriptor >= 0)
        close(descriptor);
    if (status != CORRIE_OK) {
        corrie_file_destroy(*file);
        *file = NULL;
    }
    return status;
}
