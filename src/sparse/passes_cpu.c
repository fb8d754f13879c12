#include "sparse/passes.h"

enum {
    SERIAL_ITEMS = 16384
};

CORRIE_ALWAYS_INLINE int64_t first_flagged(corrie_pass pass, corrie_pass_data data, int64_t begin, int64_t end) {
    int64_t first = CORRIE_NO_FLAG;
    for (int64_t i = begin; i < end; i++)
        if (corrie_pass_item(pass, &data, i))
            first = corrie_min(first, i);
    return first;
}

/* The passes that nearly every entry goes through get loops of their own. */
__attribute__((flatten)) static int64_t run_part(corrie_pass pass, const corrie_pass_data *data, int64_t begin,
                                                 int64_t end) {
    switch (pass) {
    case CORRIE_PASS_CHECK_INDICES:
        return first_flagged(CORRIE_PASS_CHECK_INDICES, *data, begin, end);
    case CORRIE_PASS_CHECK_ORDER:
        return first_flagged(CORRIE_PASS_CHECK_ORDER, *data, begin, end);
    case CORRIE_PASS_CHECK_VALUES:
        return first_flagged(CORRIE_PASS_CHECK_VALUES, *data, begin, end);
    case CORRIE_PASS_GATHER_VALUES:
        return first_flagged(CORRIE_PASS_GATHER_VALUES, *data, begin, end);
    default:
        return first_flagged(pass, *data, begin, end);
    }
}

static void run(corrie_context *context, corrie_pass pass, const corrie_pass_data *data, int64_t count, int64_t *flag) {
    const int team = count > SERIAL_ITEMS ? context->threads : 1;
    int64_t first = *flag;
#pragma omp parallel for schedule(static) reduction(min : first) num_threads(team)
    for (int part = 0; part < team; part++)
        first = corrie_min(first, run_part(pass, data, count * part / team, count * (part + 1) / team));
    *flag = first;
}

const corrie_assembly_steps corrie_assembly_cpu = {.run = run};
