/* Run-time compilation and its caches. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/jit.h"
#include "core/jit_cache.h"
#include "core/nvrtc_library.h"
#include "core/replay.h"
#include "model/evaluate.h"

#define KERNEL(change)                                                                                                 \
    "struct data { int *x; };\n"                                                                                       \
    "extern \"C\" __global__ void k(data d) { d.x[(blockIdx.y * gridDim.x + blockIdx.x) * 2 + threadIdx.x] " change    \
    ";}"

static const char *const variables[] = {"CORRIE_CACHE_DIR", "XDG_CACHE_HOME", "HOME"};
static char *saved[CORRIE_COUNT_OF(variables)];
static char folder[PATH_MAX / 2];

/* Points the cache at an empty folder, until close_folder(). */
static void open_folder(void) {
    for (int k = 0; k < CORRIE_COUNT_OF(variables); k++) {
        const char *value = getenv(variables[k]);
        saved[k] = value ? strdup(value) : NULL;
    }
    const char *temporary = getenv("TMPDIR");
    corrie_format(folder, sizeof folder, "%s/corrie-cache-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(folder));
    setenv("CORRIE_CACHE_DIR", folder, 1);
}

static int remove_item(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static void close_folder(void) {
    for (int k = 0; k < CORRIE_COUNT_OF(variables); k++) {
        (void)(saved[k] ? setenv(variables[k], saved[k], 1) : unsetenv(variables[k]));
        free(saved[k]);
    }
    assert_int_equal(nftw(folder, remove_item, 8, FTW_DEPTH | FTW_PHYS), 0);
}

/* A path in the folder, valid until the next call. */
static const char *inside(const char *relative) {
    static char path[PATH_MAX];
    corrie_format(path, sizeof path, "%s/%s", folder, relative);
    return path;
}

/* Counts the files that match, and gives the first. */
static int find_files(const char *pattern, char first[PATH_MAX]) {
    glob_t found = {0};
    const int count = glob(inside(pattern), 0, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
    corrie_format(first, PATH_MAX, "%s", count ? found.gl_pathv[0] : "");
    globfree(&found);
    return count;
}

static struct stat status_of(const char *path) {
    struct stat info = {0};
    assert_int_equal(stat(path, &info), 0);
    return info;
}

static void store(const char *key) {
    corrie_cache_write(key, "some code", sizeof "some code");
}

static bool holds(corrie_context *context, const char *key) {
    corrie_arena arena = {.context = context};
    size_t size = 0;
    const char *code = corrie_cache_read(&arena, key, &size);
    if (code) {
        assert_int_equal(size, sizeof "some code");
        assert_string_equal(code, "some code");
    }
    const bool hit = code != NULL;
    corrie_arena_release(&arena);
    return hit;
}

static void a_damaged_entry_is_a_miss_and_is_replaced(void **state) {
    open_folder();
    char path[PATH_MAX];
    store("key");
    assert_int_equal(find_files("*/*", path), 1);
    assert_int_equal(status_of(path).st_mode & 0777, 0600);
    assert_int_equal(status_of(inside("kernels-1")).st_mode & 0777, 0700);
    const off_t size = status_of(path).st_size;
    for (off_t damage = 0; damage <= 2 * size; damage++) { /* each byte changed, one added, each length cut to */
        assert_true(holds(*state, "key"));
        const int file = open(path, O_WRONLY);
        assert_true(file >= 0);
        assert_true(damage <= size ? pwrite(file, "\xff", 1, damage) == 1 : ftruncate(file, damage - size - 1) == 0);
        close(file);
        assert_false(holds(*state, "key"));
        store("key");
    }
    assert_int_equal(chmod(path, 0666), 0);
    assert_false(holds(*state, "key"));
    assert_int_equal(find_files("*/*", path), 1);
    close_folder();
}

static void the_entry_of_another_key_is_a_miss(void **state) {
    open_folder();
    char first[PATH_MAX], second[PATH_MAX];
    store("one");
    find_files("*/*", first);
    assert_int_equal(rename(first, inside("aside")), 0);
    store("two");
    find_files("*/*", second);
    assert_int_equal(rename(inside("aside"), second), 0);
    assert_false(holds(*state, "two"));
    close_folder();
}

static void the_environment_names_the_folder(void **state) {
    open_folder();
    char path[PATH_MAX];
    setenv("HOME", inside("home"), 1);
    setenv("XDG_CACHE_HOME", inside("xdg"), 1);
    setenv("CORRIE_CACHE_DIR", "", 1);
    store("key");
    assert_int_equal(find_files("xdg/corrie/*/*", path), 1);
    unsetenv("XDG_CACHE_HOME");
    store("key");
    assert_int_equal(find_files("home/.cache/corrie/*/*", path), 1);
    unsetenv("HOME");
    store("key");
    assert_false(holds(*state, "key"));
    close_folder();
}

static void make_old_file(const char *relative, off_t size, time_t time) {
    const int file = open(inside(relative), O_WRONLY | O_CREAT, 0600);
    assert_true(file >= 0);
    assert_int_equal(ftruncate(file, size), 0);
    assert_int_equal(futimens(file, (struct timespec[]){{.tv_sec = time}, {.tv_sec = time}}), 0);
    close(file);
}

static void the_oldest_entries_make_room(void **state) {
    open_folder();
    store("one");
    make_old_file("kernels-1/notes.txt", CORRIE_CACHE_LIMIT, 1000);
    make_old_file("kernels-1/0000000000000001.kernel", CORRIE_CACHE_LIMIT / 2, 2000);
    make_old_file("kernels-1/0000000000000002.kernel", CORRIE_CACHE_LIMIT / 2, 3000);
    store("two");
    assert_true(holds(*state, "one") && holds(*state, "two"));
    assert_int_equal(access(inside("kernels-1/notes.txt"), F_OK), 0);
    assert_int_equal(access(inside("kernels-1/0000000000000001.kernel"), F_OK), -1);
    assert_int_equal(access(inside("kernels-1/0000000000000002.kernel"), F_OK), 0);
    close_folder();
}

static void compiled_code_is_cached_where_it_can_be(void **state) {
    skip_without_nvrtc(*state);
    open_folder();
    corrie_arena arena = {.context = *state};
    void *first, *again;
    size_t first_size, again_size;
    char path[PATH_MAX];
    assert_ok(*state, corrie_jit_compile(&arena, KERNEL("= 1"), 90, &first, &first_size));
    assert_int_equal(find_files("*/*", path), 1);
    const ino_t written = status_of(path).st_ino;
    assert_ok(*state, corrie_jit_compile(&arena, KERNEL("= 1"), 90, &again, &again_size));
    assert_int_equal(status_of(path).st_ino, written); /* a miss would have replaced the file */
    assert_int_equal(again_size, first_size);
    assert_memory_equal(again, first, first_size);

    assert_ok(*state, corrie_jit_compile(&arena, KERNEL("= 1"), 80, &again, &again_size));
    assert_int_equal(find_files("*/*", path), 2);

    setenv("CORRIE_CACHE_DIR", path, 1); /* a file, under which nobody can write */
    assert_ok(*state, corrie_jit_compile(&arena, KERNEL("= 1"), 90, &again, &again_size));
    assert_int_equal(again_size, first_size);
    corrie_arena_release(&arena);
    close_folder();
}

static void failures_are_explained(void **state) {
    skip_without_nvrtc(*state);
    corrie_arena arena = {.context = *state};
    void *cubin;
    size_t size;
    assert_fails(*state, corrie_jit_compile(&arena, KERNEL("= nonsense"), 90, &cubin, &size), CORRIE_DEVICE_ERROR,
                 "nonsense");
    assert_fails(*state, corrie_jit_compile(&arena, KERNEL("= 1"), 11, &cubin, &size), CORRIE_DEVICE_ERROR,
                 "does not suit that GPU");
    assert_fails(*state, corrie_nvrtc_functions(*state, 1, (const char *[]){"absent"}, (void *)&cubin),
                 CORRIE_NO_DEVICE, "lacks absent");
    corrie_arena_release(&arena);
}

typedef struct launches {
    corrie_context *context;
    void *kernels[2];
    int *x;
} launches;

static corrie_status launch_both(void *data) {
    const launches *l = data;
    for (int k = 0; k < 2; k++) {
        corrie_jit_launch(l->context, l->kernels[k], 3, 2, 2, (const void *)&l->x);
        corrie_jit_launch(l->context, l->kernels[k], 0, 2, 2, (const void *)&l->x);
    }
    return CORRIE_OK;
}

static void modules_load_once_and_run_in_graphs(void **state) {
    corrie_context *context = *state;
    const char *const sources[] = {KERNEL("+= 1"), KERNEL("*= 3"), KERNEL("+= 1")};
    corrie_module *modules[3], *again;
    if (!corrie_on_gpu(context)) {
        assert_fails(context, corrie_jit_load(context, 3, sources, modules), CORRIE_NO_DEVICE, "CUDA context");
        return;
    }
    open_folder();
    assert_fails(context, corrie_jit_load(context, 2, (const char *[]){sources[0], "nonsense"}, modules),
                 CORRIE_DEVICE_ERROR, "nonsense");
    assert_ok(context, corrie_jit_load(context, 3, sources, modules));
    assert_ok(context, corrie_jit_load(context, 1, sources + 1, &again));
    close_folder();
    assert_true(modules[0] == modules[2] && modules[0] != modules[1] && again == modules[1]);
    assert_true(context->compile_seconds > 0);

    corrie_arena arena = {.context = context};
    int x[12];
    launches l = {.context = context, .x = corrie_backend_zeros(&arena, CORRIE_COUNT_OF(x), sizeof *x)};
    assert_fails(context, corrie_jit_kernel(context, again, "absent", l.kernels), CORRIE_DEVICE_ERROR, "finding");
    for (int k = 0; k < 2; k++)
        assert_ok(context, corrie_jit_kernel(context, modules[k], "k", &l.kernels[k]));
    corrie_replay replay = {0};
    for (int k = 0; k < 2; k++)
        assert_ok(context, corrie_replay_run(context, &replay, launch_both, &l));
    assert_ok(context, launch_both(&l));
    assert_ok(context, corrie_download(context, x, l.x, sizeof x));
    for (int k = 0; k < CORRIE_COUNT_OF(x); k++)
        assert_int_equal(x[k], 39);
    corrie_replay_release(context, &replay);
    corrie_arena_release(&arena);
}

static corrie_status compile_and_load(corrie_context *context) {
    corrie_arena arena = {.context = context};
    const char *source = KERNEL("= 2");
    void *cubin;
    size_t size;
    corrie_module *module;
    const corrie_status status = corrie_jit_compile(&arena, source, 90, &cubin, &size);
    corrie_arena_release(&arena);
    return status == CORRIE_OK && corrie_on_gpu(context) ? corrie_jit_load(context, 1, &source, &module) : status;
}

static void each_allocation_may_fail(void **state) {
    skip_without_nvrtc(*state);
    open_folder();
    test_fail_each_allocation(*state, compile_and_load);
    close_folder();
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_damaged_entry_is_a_miss_and_is_replaced), cmocka_unit_test(the_entry_of_another_key_is_a_miss),
    cmocka_unit_test(the_environment_names_the_folder),          cmocka_unit_test(the_oldest_entries_make_room),
    cmocka_unit_test(compiled_code_is_cached_where_it_can_be),   cmocka_unit_test(failures_are_explained),
    cmocka_unit_test(modules_load_once_and_run_in_graphs),       cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_jit = {TEST_SUITE(tests)};
