/* Every solver in many threads at once, thousands of times over, and short of memory. */
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "abuse/jobs.h"
#include "core/backend.h"
#include "core/memory.h"
#include "support/support.h"

typedef double answers[JOB_COUNT][JOB_UNKNOWNS];

static void run_and_check(corrie_context *context, answers x) {
    for (int k = 0; k < JOB_COUNT; k++) {
        assert_ok(context, job_run(context, k, x[k]));
        for (int i = 0; i < JOB_UNKNOWNS; i++)
            assert_near(x[k][i], 1, 1e-4);
    }
}

typedef struct worker {
    pthread_t thread;
    corrie_context_options options;
    int first_job;
    corrie_status status;
    answers x;
} worker;

static void *work(void *data) {
    worker *self = data;
    corrie_context *context;
    self->status = corrie_context_create(&self->options, &context);
    const int count = JOB_COUNT * (test_is_quick() ? 1 : 5);
    for (int k = self->first_job; k < self->first_job + count && self->status == CORRIE_OK; k++)
        self->status = job_run(context, k % JOB_COUNT, self->x[k % JOB_COUNT]);
    corrie_context_destroy(context);
    return NULL;
}

static void eight_contexts_in_eight_threads_give_the_same_bits(void **state) {
    answers alone;
    run_and_check(*state, alone);
    worker workers[8];
    for (int t = 0; t < CORRIE_COUNT_OF(workers); t++) {
        workers[t] = (worker){.options = test_options_like(*state), .first_job = t / 2 * 5};
        workers[t].options.threads = 1 + t % 3;
        assert_int_equal(pthread_create(&workers[t].thread, NULL, work, &workers[t]), 0);
    }
    for (int t = 0; t < CORRIE_COUNT_OF(workers); t++)
        assert_int_equal(pthread_join(workers[t].thread, NULL), 0);
    for (int t = 0; t < CORRIE_COUNT_OF(workers); t++) {
        assert_int_equal(workers[t].status, CORRIE_OK);
        assert_memory_equal(workers[t].x, alone, sizeof alone);
    }
}

/* malloc's count takes in what CUDA and OpenMP hold. */
static int64_t heap_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

/* The least leak, 32 bytes, in one kind of job would come to 16 kB. The GPU's pool has to be the same size. */
static void ten_thousand_cycles_take_no_more_memory(void **state) {
    if (test_is_quick())
        skip(); /* the leak sanitizer watches those runs */
    corrie_context *context = *state;
    answers x;
    for (int round = 0; round < 50; round++)
        run_and_check(context, x);
    const int64_t heap = heap_bytes(), pool = context->steps->pooled_bytes(context);
    for (int cycles = 0; cycles < 10000; cycles += JOB_COUNT)
        run_and_check(context, x);
    assert_in_range(heap_bytes(), 0, heap + 8000);
    assert_int_equal(context->steps->pooled_bytes(context), pool);
}

static int failing_job;

static corrie_status run_failing_job(corrie_context *context) {
    double x[JOB_UNKNOWNS];
    CORRIE_TRY(job_run(context, failing_job, x));
    for (int i = 0; i < JOB_UNKNOWNS; i++)
        assert_near(x[i], 1, 1e-4);
    return CORRIE_OK;
}

/* Each component's own suite does this under the sanitizers. */
static void any_allocation_of_any_job_may_fail(void **state) {
    if (test_is_quick())
        skip();
    for (failing_job = 0; failing_job < JOB_COUNT; failing_job++)
        test_fail_each_allocation(*state, run_failing_job);
}

/* Linux would grant them all, and kill the process once they were filled. */
static void more_host_memory_than_there_is_is_refused(void **state) {
    if (test_is_quick())
        skip();
    struct sysinfo machine;
    assert_int_equal(sysinfo(&machine), 0);
    const int64_t gibibytes = (int64_t)((machine.totalram + machine.totalswap) * machine.mem_unit >> 30);
    corrie_arena arena = {.context = *state};
    for (int64_t k = 0; k < gibibytes + 2; k++)
        (void)corrie_host_alloc(&arena, 1, 1 << 30);
    assert_fails(*state, arena.status, CORRIE_OUT_OF_MEMORY, "on the host");
    corrie_arena_release(&arena);
    assert_non_null(corrie_host_alloc(&arena, 1, 1 << 28));
    corrie_arena_release(&arena);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(eight_contexts_in_eight_threads_give_the_same_bits),
    cmocka_unit_test(ten_thousand_cycles_take_no_more_memory),
    cmocka_unit_test(any_allocation_of_any_job_may_fail),
    cmocka_unit_test(more_host_memory_than_there_is_is_refused),
};

const test_suite suite_abuse = {TEST_SUITE(tests)};
