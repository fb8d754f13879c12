/* A place to write to, which a regular file reaches only once it is complete. */
#ifndef CORRIE_IO_DESTINATION_H
#define CORRIE_IO_DESTINATION_H

#include <limits.h>

#include "core/context.h"

typedef struct corrie_destination {
    corrie_context *context;
    const char *name; /* as the user gave it */
    int descriptor;
    bool replaces;            /* whether it is a new file, to be renamed to `target` */
    char target[PATH_MAX];    /* the path at the end of any symbolic links */
    char temporary[PATH_MAX]; /* the new file's name; empty while it has none */
} corrie_destination;

/* Nothing is left to close if this fails. */
corrie_status corrie_destination_open(corrie_context *context, const char *path, corrie_destination *destination);
corrie_status corrie_destination_write(corrie_destination *destination, const char *bytes, size_t size);

/* Puts the file in place if `status` is CORRIE_OK, and otherwise discards it. Returns the first failure. */
corrie_status corrie_destination_close(corrie_destination *destination, corrie_status status);

#endif
