/* The waves of a factorisation, and the place of each panel and update in the store. */
#include <stdlib.h>

#include "direct/plan.h"

enum {
    ALIGNMENT = 32 /* elements */
};

/* A run of updates that are made in one wave and last used in one wave. */
typedef struct cohort {
    int32_t birth, death;
    int64_t length;
    int64_t depth;         /* the distance from its end to the store's */
    struct cohort *deeper; /* the next of those alive, while they are being placed */
} cohort;

/* The waves in which each front's update is begun and in which the front is finished. */
typedef struct lifetimes {
    int32_t *birth, *finish;
    int32_t *by_birth; /* the fronts that have updates */
    int32_t updates;
} lifetimes;

static int64_t panel_length(const corrie_front *front, int32_t tile) {
    return corrie_packed_size(front->stride, tile, front->width);
}

static int64_t stage_tiles(const corrie_front *front, int32_t stage, int32_t tile) {
    const int64_t rows = corrie_tile_count(front->order, tile) - stage;
    return stage < corrie_tile_count(front->width, tile) ? rows : corrie_triangle_tiles(rows);
}

/* A wave may make updates up to a share of the factor's size, or of the room that its panels have not yet taken. */
static int64_t wave_budget(const corrie_plan *plan, int64_t all_panels, int64_t panels_so_far) {
    return corrie_max(plan->least_wave, corrie_max(all_panels / 8, (all_panels - panels_so_far) / 3));
}

/* Panels are placed as their fronts begin. */
static void cut_waves(corrie_plan *plan, lifetimes *lives) {
    int64_t all_panels = 0, made = 0;
    for (int32_t s = 0; s < plan->front_count; s++) {
        all_panels += panel_length(plan->fronts + s, plan->tile);
        if (corrie_front_is_guest(plan->fronts + s)) {
            lives->birth[s] = 0;
            lives->by_birth[lives->updates++] = s;
        }
    }
    corrie_wave wave = {0};
    for (int64_t k = 0; k < plan->stage_count; k++) {
        const corrie_stage stage = plan->stages[k];
        corrie_front *front = plan->fronts + stage.front;
        if (front->order > front->width && stage.stage == front->width / plan->tile) {
            const int64_t length = corrie_update_size(front);
            if (made > 0 && made + length > wave_budget(plan, all_panels, wave.panel_end)) {
                plan->waves[plan->wave_count++] = wave;
                made = 0;
            }
            made += length;
            lives->birth[stage.front] = plan->wave_count;
            lives->by_birth[lives->updates++] = stage.front;
        }
        if (stage.stage == 0) {
            front->panel = corrie_round_up(wave.panel_end, front->order < 512 ? 4 : ALIGNMENT);
            wave.panel_end = front->panel + panel_length(front, plan->tile);
        }
        wave.tile_end += stage_tiles(front, stage.stage, plan->tile);
        lives->finish[stage.front] = plan->wave_count;
    }
    plan->waves[plan->wave_count++] = wave;
}

/* Leaves in each front's `update` its offset within its cohort, and in lives->birth the cohort's number. Returns the
 * number of cohorts. `latest` has an entry for each wave. */
static int32_t form_cohorts(const corrie_symbolic *symbolic, corrie_plan *plan, lifetimes *lives, cohort *cohorts,
                            int32_t *latest) {
    int32_t count = 0;
    for (int32_t wave = 0; wave < plan->wave_count; wave++)
        latest[wave] = -1;
    for (int32_t k = 0; k < lives->updates; k++) {
        const int32_t s = lives->by_birth[k], birth = lives->birth[s], parent = symbolic->parent[s];
        const int32_t death = parent < 0 ? plan->wave_count - 1 : lives->finish[parent];
        if (latest[death] < 0 || cohorts[latest[death]].birth != birth) {
            latest[death] = count;
            cohorts[count++] = (cohort){.birth = birth, .death = death};
        }
        lives->birth[s] = latest[death];
        plan->fronts[s].update = cohorts[latest[death]].length;
        cohorts[latest[death]].length += corrie_update_size(plan->fronts + s);
    }
    return count;
}

static int by_falling_death(const void *a, const void *b) {
    const cohort *one = *(cohort *const *)a, *other = *(cohort *const *)b;
    return one->death != other->death ? other->death - one->death : one->birth - other->birth;
}

/* Goes backwards in time, so that the last updates, which meet the most panels, lie nearest the store's end. Each takes
 * the first gap among those alive with it. Returns the length of a store in which no panel meets a live update. */
static int64_t place_cohorts(const corrie_plan *plan, cohort **sorted, int32_t count) {
    int64_t length = plan->waves[plan->wave_count - 1].panel_end;
    cohort *alive = NULL;
    qsort((void *)sorted, (size_t)count, sizeof(cohort *), by_falling_death);
    for (int32_t k = 0; k < count; k++) {
        cohort *placed = sorted[k], **link = &alive;
        while (*link && ((*link)->birth > placed->death || (*link)->depth < placed->depth + placed->length)) {
            if ((*link)->birth > placed->death) {
                *link = (*link)->deeper;
            } else {
                placed->depth = (*link)->depth + (*link)->length;
                link = &(*link)->deeper;
            }
        }
        placed->deeper = *link;
        *link = placed;
        length = corrie_max(length, plan->waves[placed->death].panel_end + placed->depth + placed->length);
    }
    return length;
}

static corrie_status place_updates(const corrie_symbolic *symbolic, corrie_plan *plan, lifetimes *lives,
                                   corrie_arena *scratch) {
    const int64_t most = corrie_min(lives->updates, corrie_triangle_tiles(plan->wave_count));
    cohort *cohorts = corrie_host_alloc(scratch, most, sizeof *cohorts);
    cohort **sorted = (cohort **)corrie_host_alloc(scratch, most, sizeof(cohort *));
    int32_t *latest = corrie_host_alloc(scratch, plan->wave_count, sizeof *latest);
    CORRIE_TRY(scratch->status);
    const int32_t count = form_cohorts(symbolic, plan, lives, cohorts, latest);
    for (int32_t k = 0; k < count; k++)
        sorted[k] = cohorts + k;
    plan->store_length = place_cohorts(plan, sorted, count);
    for (int32_t k = 0; k < lives->updates; k++) {
        const cohort *own = cohorts + lives->birth[lives->by_birth[k]];
        plan->fronts[lives->by_birth[k]].update += plan->store_length - own->depth - own->length;
    }
    return CORRIE_OK;
}

static corrie_status plan_memory(const corrie_symbolic *symbolic, corrie_plan *plan, corrie_arena *scratch) {
    lifetimes lives = {corrie_host_alloc(scratch, plan->front_count, sizeof(int32_t)),
                       corrie_host_alloc(scratch, plan->front_count, sizeof(int32_t)),
                       corrie_host_alloc(scratch, plan->front_count, sizeof(int32_t)), 0};
    CORRIE_TRY(scratch->status);
    plan->waves = corrie_host_alloc(&plan->arena, plan->front_count + 1, sizeof *plan->waves);
    CORRIE_TRY(plan->arena.status);
    cut_waves(plan, &lives);
    plan->counter_count += plan->wave_count;
    return place_updates(symbolic, plan, &lives, scratch);
}

corrie_status corrie_plan_memory(const corrie_symbolic *symbolic, corrie_plan *plan) {
    corrie_arena scratch = {.context = plan->arena.context};
    const corrie_status status = plan_memory(symbolic, plan, &scratch);
    corrie_arena_release(&scratch);
    return status;
}
