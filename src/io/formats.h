/* What the ending of a path asks for. Letter case does not matter. */
#ifndef CORRIE_IO_FORMATS_H
#define CORRIE_IO_FORMATS_H

#include "io/file.h"

typedef enum corrie_compression {
    CORRIE_PLAIN,
    CORRIE_GZIP,
    CORRIE_BZIP2
} corrie_compression;

corrie_compression corrie_compression_of_path(const char *path);

/* Whether the path has this lower-case ending before any .gz or .bz2. */
bool corrie_path_has_ending(const char *path, const char *ending);

/* Refuses a path whose ending names a format other than this. */
corrie_status corrie_check_ending(corrie_context *context, const char *path, corrie_file_format format);

#endif
