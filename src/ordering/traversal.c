#include "ordering/traversal.h"

#include <string.h>

/* Marks the nodes whose subtrees reach before their range, and then their children. Those whose parents are in a later
 * range are such children. */
static void find_top(uint8_t *is_top, const int32_t *parent, int32_t begin, int32_t end) {
    for (int32_t i = begin; i < end; i++)
        if (is_top[i] && parent[i] >= 0 && parent[i] < end)
            is_top[parent[i]] = true;
    for (int32_t i = begin; i < end; i++)
        is_top[i] = parent[i] < 0 || parent[i] >= end || is_top[parent[i]];
}

corrie_status corrie_traversal_init(corrie_traversal *traversal, const int32_t *parent, int32_t count, int team,
                                    corrie_arena *arena) {
    uint8_t *is_top = corrie_host_alloc(arena, count, sizeof *is_top);
    CORRIE_TRY(arena->status);
    *traversal = (corrie_traversal){count, team, is_top};
    memset(is_top, team == 1, (size_t)count);
    if (team == 1)
        return CORRIE_OK;
#pragma omp parallel num_threads(team)
    {
#pragma omp for schedule(static)
        for (int t = 0; t < team; t++)
            for (int32_t i = corrie_share_start(count, t, team), end = corrie_share_start(count, t + 1, team); i < end;
                 i++)
                if (parent[i] >= end)
                    __atomic_store_n(&is_top[parent[i]], true, __ATOMIC_RELAXED);
#pragma omp for schedule(static) nowait
        for (int t = 0; t < team; t++)
            find_top(is_top, parent, corrie_share_start(count, t, team), corrie_share_start(count, t + 1, team));
    }
    return CORRIE_OK;
}

/* These two visit the stretches of top nodes, or of local ones, in [begin, end). */
static void rise(const uint8_t *is_top, bool top, int32_t begin, int32_t end, corrie_traversal_visit visit,
                 const void *data) {
    for (const uint8_t *from; (from = memchr(is_top + begin, top, (size_t)(end - begin)));) {
        const uint8_t *to = memchr(from, !top, (size_t)(is_top + end - from));
        begin = to ? (int32_t)(to - is_top) : end;
        visit(data, (int32_t)(from - is_top), begin);
    }
}

static void fall(const uint8_t *is_top, bool top, int32_t begin, int32_t end, corrie_traversal_visit visit,
                 const void *data) {
    for (const uint8_t *last; (last = memrchr(is_top + begin, top, (size_t)(end - begin)));) {
        const uint8_t *before = memrchr(is_top + begin, !top, (size_t)(last - is_top - begin));
        end = before ? (int32_t)(before - is_top) + 1 : begin;
        visit(data, end, (int32_t)(last - is_top) + 1);
    }
}

void corrie_traversal_up(const corrie_traversal *traversal, corrie_traversal_visit visit, const void *data) {
    const int32_t n = traversal->count, team = traversal->team;
#pragma omp parallel for num_threads(team) schedule(static)
    for (int t = 0; t < team; t++)
        rise(traversal->is_top, false, corrie_share_start(n, t, team), corrie_share_start(n, t + 1, team), visit, data);
    rise(traversal->is_top, true, 0, n, visit, data);
}

void corrie_traversal_down(const corrie_traversal *traversal, corrie_traversal_visit visit, const void *data) {
    const int32_t n = traversal->count, team = traversal->team;
    fall(traversal->is_top, true, 0, n, visit, data);
#pragma omp parallel for num_threads(team) schedule(static)
    for (int t = 0; t < team; t++)
        fall(traversal->is_top, false, corrie_share_start(n, t, team), corrie_share_start(n, t + 1, team), visit, data);
}
