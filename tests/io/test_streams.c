/* How bytes reach the readers and leave the writers: compression, pipes, limits, links, full disks and locales. */
#include <bzlib.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "io/file.h"
#include "io/fixtures.h"

static const char text[] = "x,y\n1.5,2\n3,4\n";

/* Compresses with the libraries themselves, as one member. Returns the size. */
static size_t pack(bool gzip, const char *from, size_t size, char *to, size_t room) {
    if (!gzip) {
        unsigned length = (unsigned)room;
        assert_int_equal(BZ2_bzBuffToBuffCompress(to, &length, (char *)from, (unsigned)size, 1, 0, 0), BZ_OK);
        return length;
    }
    z_stream stream = {
        .next_in = (Bytef *)from, .avail_in = (uInt)size, .next_out = (Bytef *)to, .avail_out = (uInt)room};
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    return stream.total_out;
}

static corrie_status open_bytes(corrie_context *context, const char *bytes, size_t size, int64_t limit,
                                const char *expected) {
    corrie_file_options options;
    corrie_file_options_init(&options, sizeof options);
    options.max_file_size = limit;
    corrie_file *file;
    CORRIE_TRY(corrie_file_open_memory(context, "in", bytes, size, &options, &file));
    assert_true(strcmp(file->begin, expected) == 0);
    corrie_file_destroy(file);
    return CORRIE_OK;
}

/* Lines of random digits, to be freed. */
static char *make_digits(size_t size) {
    char *digits = calloc(size + 1, 1);
    uint64_t seed = 4;
    for (size_t k = 0; k < size; k++)
        digits[k] = (char)(k % 10 == 9 ? '\n' : '0' + test_random(&seed) % 10);
    return digits;
}

static void members_are_joined(void **state) {
    for (int gzip = 0; gzip < 2; gzip++) {
        char bytes[512] = "", twice[512];
        size_t size = pack(gzip, text, 7, bytes, 128);
        size += pack(gzip, text, 0, bytes + size, 128);
        size += pack(gzip, text + 7, strlen(text) - 7, bytes + size, 128);
        assert_ok(*state, open_bytes(*state, bytes, size, CORRIE_AUTO, text));
        assert_ok(*state, open_bytes(*state, bytes, size + 9, CORRIE_AUTO, text));
        assert_ok(*state, open_bytes(*state, twice, pack(true, bytes, size, twice, 512), CORRIE_AUTO, text));
        bytes[size] = 'x';
        assert_fails(*state, open_bytes(*state, bytes, size + 1, CORRIE_AUTO, ""), CORRIE_SYNTAX_ERROR, "damaged");
    }
}

static void damaged_compression_is_refused(void **state) {
    for (int gzip = 0; gzip < 2; gzip++) {
        char bytes[128];
        const size_t whole = pack(gzip, text, strlen(text), bytes, sizeof bytes);
        for (size_t size = 4; size < whole; size++)
            assert_fails(*state, open_bytes(*state, bytes, size, CORRIE_AUTO, ""), CORRIE_SYNTAX_ERROR, "cut off");
        for (size_t k = 4; k < whole; k++) { /* a flip either does no harm or is caught */
            bytes[k] ^= 0x10;
            const corrie_status status = open_bytes(*state, bytes, whole, CORRIE_AUTO, text);
            assert_true(status == CORRIE_OK || status == CORRIE_SYNTAX_ERROR);
            bytes[k] ^= 0x10;
        }
    }
}

/* With several threads, bzip2's blocks are decoded apart. */
static void many_blocks_give_one_outcome_at_any_thread_count(void **state) {
    (void)state;
    enum {
        SIZE = 450000
    };
    char *digits = make_digits(SIZE), *bytes = malloc(SIZE);
    size_t size = pack(false, digits, 250000, bytes, SIZE);
    size += pack(false, digits + 250000, SIZE - 250000, bytes + size, SIZE - size);
    for (int threads = 1; threads <= 3; threads += 2) {
        corrie_context *context = context_with_threads(threads);
        assert_ok(context, open_bytes(context, bytes, size, SIZE, digits));
        corrie_file file = {.arena = {.context = context}, .context = context};
        assert_int_equal(corrie_decode_bzip2_blocks(&file, &(corrie_bytes){.data = bytes, .size = (int64_t)size},
                                                    &(corrie_bytes){.limit = SIZE}),
                         threads > 1 ? CORRIE_OK : CORRIE_UNSUPPORTED);
        corrie_arena_release(&file.arena);
        assert_fails(context, open_bytes(context, bytes, size, SIZE - 1, ""), CORRIE_TOO_LARGE, "max_file_size");
        assert_fails(context, open_bytes(context, bytes, size - 1, SIZE, ""), CORRIE_SYNTAX_ERROR, "cut off");
        const size_t places[] = {10, size / 2, size - 2};
        for (int k = 0; k < CORRIE_COUNT_OF(places); k++) {
            bytes[places[k]] ^= 1;
            assert_fails(context, open_bytes(context, bytes, size, CORRIE_AUTO, ""), CORRIE_SYNTAX_ERROR, "damaged");
            bytes[places[k]] ^= 1;
        }
        corrie_context_destroy(context);
    }
    free(digits);
    free(bytes);
}

static void a_bomb_meets_the_limit(void **state) {
    enum {
        MEMBER = 4 << 20
    };
    char *blanks = memset(malloc(MEMBER), ' ', MEMBER), *bytes = malloc(MEMBER);
    for (int gzip = 0; gzip < 2; gzip++) {
        const size_t size = pack(gzip, blanks, MEMBER, bytes, MEMBER);
        for (size_t copy = 1; copy < 200; copy++)
            memcpy(bytes + copy * size, bytes, size);
        const bool by_default = gzip && !test_is_quick();
        assert_fails(*state, open_bytes(*state, bytes, 200 * size, by_default ? CORRIE_AUTO : 3000000, ""),
                     CORRIE_TOO_LARGE, by_default ? "limit of 268435456 bytes" : "limit of 3000000 bytes");
    }
    free(blanks);
    free(bytes);
}

static void formats_are_known_by_content(void **state) {
    static const struct {
        const char *text, *format;
    } cases[] = {
        {"1 1 1\n0 0 1 1\n", "bal"},
        {"1 1 1\n0 0 1\n", "delimited"},
        {" %%matrixmarket matrix", "matrix_market"},
        {"1 2 3\n1 1 1 0\nPUA 1 1 1\n(1I1) (1I1)\n", "harwell_boeing"},
        {"# a graph\nFIX 0\nVERTEX_SE2 0 0 0 0\n", "g2o"},
        {"EDGE2 0 1", "toro"},
        {"NIST/ITL StRD\n", "nist"},
        {"\x93NUMPY", "npy"},
    };
    corrie_file *file;
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        assert_ok(*state, corrie_file_open_memory(*state, "a.csv", cases[k].text, strlen(cases[k].text), NULL, &file));
        assert_string_equal(corrie_file_format_name(corrie_file_get_format(file)), cases[k].format);
        corrie_file_destroy(file);
    }
    corrie_table *table;
    assert_fails(*state, parse_table(*state, "a\0b", 3, NULL, &table), CORRIE_UNSUPPORTED, "binary data");
    assert_fails(*state, parse_table(*state, "PK\3\4", 4, NULL, &table), CORRIE_UNSUPPORTED, "zip archive");
    assert_fails(*state, parse_table(*state, " \n", 2, NULL, &table), CORRIE_SYNTAX_ERROR, "in:1: the file is empty");
    make_scratch();
    assert_fails(*state, corrie_file_open(*state, scratch_path("a"), NULL, &file), CORRIE_FILE_ERROR, "a: cannot read");
    assert_fails(*state, corrie_file_open(*state, scratch_path("."), NULL, &file), CORRIE_FILE_ERROR, "cannot read");
    remove_scratch(0);
}

typedef struct piped {
    const char *path, *content;
    corrie_context *context;
    corrie_status status;
} piped;

static void *write_to_pipe(void *data) {
    piped *job = data;
    job->status = corrie_write_bytes(job->context, job->path, job->content, strlen(job->content));
    return NULL;
}

static void a_pipe_is_written_in_place_and_read_once(void **state) {
    char *digits = make_digits(300000);
    make_scratch();
    piped job = {scratch_path("pipe.gz"), digits, context_with_threads(2), CORRIE_OK};
    assert_int_equal(mkfifo(job.path, 0600), 0);
    assert_ok(*state, corrie_check_writable(*state, job.path));
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_to_pipe, &job), 0);
    corrie_file *file;
    assert_ok(*state, corrie_file_open(*state, job.path, NULL, &file));
    pthread_join(writer, NULL);
    assert_ok(job.context, job.status);
    assert_true(strcmp(file->begin, digits) == 0);
    corrie_file_destroy(file);
    corrie_context_destroy(job.context);
    remove_scratch(1);
    free(digits);
}

static void assert_holds(const char *path, const char *expected) {
    size_t size;
    char *content = load_bytes(path, &size);
    assert_string_equal(content, expected);
    free(content);
}

static void redirected_standard_output_is_not_replaced(void **state) {
    make_scratch();
    save_bytes(scratch_path("log"), "a", 1);
    const int saved = dup(STDOUT_FILENO), log = open(scratch_path("log"), O_WRONLY | O_APPEND);
    fflush(stdout);
    dup2(log, STDOUT_FILENO);
    const corrie_status first = corrie_write_bytes(*state, "/dev/stdout", "b", 1);
    const corrie_status second = corrie_write_bytes(*state, "-", "c", 1);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(log);
    assert_true(first == CORRIE_OK && second == CORRIE_OK);
    assert_holds(scratch_path("log"), "abc");
    remove_scratch(1);
}

static void links_and_permissions_are_kept(void **state) {
    struct stat facts;
    make_scratch();
    assert_int_equal(symlink("target", scratch_path("link")), 0);
    assert_ok(*state, corrie_check_writable(*state, scratch_path("link")));
    assert_int_not_equal(stat(scratch_path("target"), &facts), 0);
    assert_ok(*state, corrie_write_bytes(*state, scratch_path("link"), "old", 3));
    assert_int_equal(chmod(scratch_path("target"), 0640), 0);
    assert_ok(*state, corrie_write_bytes(*state, scratch_path("link"), "new", 3));
    assert_holds(scratch_path("target"), "new");
    assert_true(stat(scratch_path("target"), &facts) == 0 && (facts.st_mode & 0777) == 0640);
    assert_true(lstat(scratch_path("link"), &facts) == 0 && S_ISLNK(facts.st_mode));

    assert_int_equal(symlink("loop", scratch_path("loop")), 0);
    assert_int_equal(chmod(scratch_path("target"), 0444), 0);
    const char *const refused[] = {"loop", ".", "absent/a", geteuid() == 0 ? "." : "target"};
    for (int k = 0; k < CORRIE_COUNT_OF(refused); k++) {
        assert_fails(*state, corrie_check_writable(*state, scratch_path(refused[k])), CORRIE_FILE_ERROR,
                     "cannot write");
        assert_fails(*state, corrie_write_bytes(*state, scratch_path(refused[k]), "", 0), CORRIE_FILE_ERROR,
                     refused[k]);
    }
    remove_scratch(3);
}

/* A limit on file size stands for a full disk. */
static void a_failed_write_leaves_the_old_file(void **state) {
    char *digits = make_digits(3000000);
    make_scratch();
    save_bytes(scratch_path("a"), "old", 3);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    void (*const handler)(int) = signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1500000, usual.rlim_max});
    const corrie_status status = corrie_write_bytes(*state, scratch_path("a"), digits, strlen(digits));
    setrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, handler);
    assert_fails(*state, status, CORRIE_FILE_ERROR, "a: cannot write");
    assert_holds(scratch_path("a"), "old");
    remove_scratch(1);
    free(digits);
}

static bool run(char *const *command) {
    pid_t child;
    int outcome;
    return posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0 &&
           waitpid(child, &outcome, 0) == child && outcome == 0;
}

/* Sets the process's numbers to German, building that locale if it is not installed. */
static bool use_decimal_comma(void) {
    if (setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        return true;
    char *const folder = (char *)scratch_path("comma");
    run((char *[]){"localedef", "--quiet", "-i", "de_DE", "-f", "ISO-8859-1", folder, NULL});
    setenv("LOCPATH", scratch_path(""), 1);
    const bool found = setlocale(LC_NUMERIC, "comma") != NULL;
    unsetenv("LOCPATH");
    assert_true(run((char *[]){"rm", "-rf", folder, NULL}));
    return found;
}

/* The values include those that take the slow paths through the C library. */
static void a_decimal_comma_locale_changes_nothing(void **state) {
    static const double values[] = {1.5, 4.9406564584124654e-324, 0x1p-25};
    const corrie_array given = corrie_host_array(values, CORRIE_FLOAT64, 3, 1);
    make_scratch();
    if (!use_decimal_comma()) {
        remove_scratch(0);
        skip();
    }
    const char mark = *localeconv()->decimal_point;
    assert_ok(*state, corrie_write_table(*state, scratch_path("a.csv"), CORRIE_FORMAT_UNKNOWN, &given, NULL, NULL));
    corrie_table *table = load_table(*state, scratch_path("a.csv"));
    setlocale(LC_NUMERIC, "C");
    assert_int_equal(mark, ',');
    assert_holds(scratch_path("a.csv"), "1.5\n4.9406564584124654e-324\n2.9802322387695312e-08\n");
    corrie_array view;
    assert_ok(*state, corrie_table_columns(table, 0, 1, &view));
    assert_same_array(&view, &given);
    corrie_table_destroy(table);
    remove_scratch(1);
}

static corrie_status write_and_open(corrie_context *context) {
    static const char *const names[] = {"a.gz", "a.bz2"};
    const corrie_array given = corrie_host_array((double[]){1, 2}, CORRIE_FLOAT64, 2, 1);
    for (int k = 0; k < CORRIE_COUNT_OF(names); k++) {
        corrie_file *file;
        CORRIE_TRY(
            corrie_write_table(context, scratch_path(names[k]), CORRIE_FORMAT_MATRIX_MARKET, &given, NULL, NULL));
        CORRIE_TRY(corrie_file_open(context, scratch_path(names[k]), NULL, &file));
        corrie_file_destroy(file);
    }
    return CORRIE_OK;
}

static void each_allocation_may_fail(void **state) {
    make_scratch();
    test_fail_each_allocation(*state, write_and_open);
    remove_scratch(2);
}

/* Every reader gives a result or a refusal, and under the sanitizers touches nothing that it should not. */
static void mangled_files_do_no_harm(void **state) {
    static const char *const originals[] = {
        "1 1 1\n0 0 1.5 2\n1 2 3 4 5 6 7 8 9\n1 2 3\n",
        "%%MatrixMarket matrix coordinate real symmetric\n% a\n3 3 3\n1 2 1e3\n2 1 1e3\n3 3 .5\n",
        "%%MatrixMarket matrix array real skew-symmetric\n2 2\n1\n",
        "t\n3 1 1 1 0\nRSA 2 2 3 0\n(3I2) (3I1) (1P,3E8.1)\n 1 3 4\n122\n 1.0E+00-2.0E+00 3.0-100\n",
        "sep=;\nTitle;;\n# c\n\"a\"\"\";x;y\n(s);[m];\nu;1,5;1.234,5\n\"v\n\";-2;NaN\n",
        "a b\n-- ---\n1 \"2\"\n3\t4\n",
        "\x93NUMPY\1?7?{'descr':'<i2','fortran_order':True,'shape':(2,1),}    abcd",
    };
    static const char alphabet[] = "0123456789 \n\t,;.-+eE\"#%(')|\r\xC2\xA0\xE2";
    uint64_t seed = 9;
    for (int round = 0; round < (test_is_quick() ? 7000 : 30000); round++) {
        char bytes[256];
        size_t size = strlen(originals[round % 7]);
        for (size_t k = 0; k < size; k++)
            bytes[k] = (char)(originals[round % 7][k] == '?' ? 0 : originals[round % 7][k]);
        for (int edits = 1 + round % 4; edits > 0 && size > 1; edits--) {
            const size_t place = test_random(&seed) % size, removed = test_random(&seed) % 2;
            const size_t added = !removed || test_random(&seed) % 2;
            memmove(bytes + place + added, bytes + place + removed, size - place - removed);
            if (added)
                bytes[place] = alphabet[test_random(&seed) % strlen(alphabet)];
            size += added - removed;
        }
        size = round % 5 ? size : test_random(&seed) % size;
        corrie_bundle *bundle;
        corrie_triplets *matrix;
        const corrie_status statuses[] = {parse_bundle(*state, bytes, size, &bundle),
                                          parse_triplets(*state, bytes, size, &matrix)};
        for (int k = 0; k < 2; k++)
            assert_true(statuses[k] == CORRIE_OK || statuses[k] / 100 == 2);
        for (int64_t k = 0; matrix && k < matrix->values.rows; k++) {
            assert_in_range(((int32_t *)matrix->row_indices.data)[k], 0, matrix->rows - 1);
            assert_in_range(((int32_t *)matrix->col_indices.data)[k], 0, matrix->cols - 1);
        }
        corrie_bundle_destroy(bundle);
        corrie_triplets_destroy(matrix);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(members_are_joined),
    cmocka_unit_test(damaged_compression_is_refused),
    cmocka_unit_test(many_blocks_give_one_outcome_at_any_thread_count),
    cmocka_unit_test(a_bomb_meets_the_limit),
    cmocka_unit_test(formats_are_known_by_content),
    cmocka_unit_test(a_pipe_is_written_in_place_and_read_once),
    cmocka_unit_test(redirected_standard_output_is_not_replaced),
    cmocka_unit_test(links_and_permissions_are_kept),
    cmocka_unit_test(a_failed_write_leaves_the_old_file),
    cmocka_unit_test(a_decimal_comma_locale_changes_nothing),
    cmocka_unit_test(each_allocation_may_fail),
    cmocka_unit_test(mangled_files_do_no_harm),
};

const test_suite suite_streams = {TEST_SUITE(tests), .host_only = true};
