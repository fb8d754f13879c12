/* The fuzzer's seeds, and the inputs with which it has found a fault. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/targets.h"
#include "io/fixtures.h"

static void check_input(corrie_context *context, const fuzz_target *target, const char *path) {
    size_t size;
    char *bytes = load_bytes(path, &size);
    const bool must_pass = !strstr(strrchr(path, '/'), "refused");
    if (target->run(context, bytes, size) != must_pass)
        fail_msg("%s: %s", path, must_pass ? corrie_context_message(context) : "it was accepted");
    free(bytes);
}

static void each_is_accepted_or_refused_as_its_name_says(void **state) {
    for (const fuzz_target *target = fuzz_targets; target->name; target++) {
        char pattern[100];
        snprintf(pattern, sizeof pattern, "tests/fuzz/inputs/%s/*", target->name);
        glob_t found;
        assert_int_equal(glob(pattern, 0, NULL, &found), 0);
        for (size_t k = 0; k < found.gl_pathc; k++)
            check_input(*state, target, found.gl_pathv[k]);
        globfree(&found);
    }
}

static const struct CMUnitTest tests[] = {cmocka_unit_test(each_is_accepted_or_refused_as_its_name_says)};

const test_suite suite_fuzz_inputs = {TEST_SUITE(tests), .host_only = true};
