/* libFuzzer's entry point. CORRIE_FUZZ_TARGET names the target. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const fuzz_target *chosen_target(void) {
    const char *name = getenv("CORRIE_FUZZ_TARGET");
    for (const fuzz_target *target = fuzz_targets; name && target->name; target++)
        if (strcmp(name, target->name) == 0)
            return target;
    fputs("CORRIE_FUZZ_TARGET must name a folder of tests/fuzz/inputs\n", stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = CORRIE_BACKEND_CPU;
    options.threads = 1;
    corrie_context *context;
    if (corrie_context_create(&options, &context) != CORRIE_OK)
        abort();
    (void)chosen_target()->run(context, (const char *)bytes, size);
    corrie_context_destroy(context);
    return 0;
}
