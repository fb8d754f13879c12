/* What the fuzzer does with its bytes. README.md says how to run it. */
#ifndef CORRIE_TESTS_FUZZ_TARGETS_H
#define CORRIE_TESTS_FUZZ_TARGETS_H

#include <stdbool.h>
#include <stddef.h>

#include "corrie/corrie.h"

/* Each gives the bytes to one reader, and returns whether it accepted them. It aborts if a refusal has no message, or
 * if what was read breaks a promise of the header. */
typedef struct fuzz_target {
    const char *name; /* of its folder in inputs/ */
    bool (*run)(corrie_context *context, const char *bytes, size_t size);
} fuzz_target;

/* Ends with a NULL name. */
extern const fuzz_target fuzz_targets[];

#endif
