/* Minimum degree on the quotient graph, with the approximate degrees of Amestoy, Davis and Duff (SIAM J. Matrix Anal.
 * Appl. 17, 1996). An eliminated vertex becomes an "element": the clique of the "variables" that were its neighbours.
 *
 * Pivots are ranked not by degree but by the fill that they would add for each column eliminated, leaving out the
 * clique just formed (Rothberg and Eisenstat, same journal, 19, 1998), which gives about a tenth less fill. The
 * neighbours of the piece, its "halo", are variables that are never chosen (Pellegrini, Roman and Amestoy, 2000). */
#include "ordering/minimum_degree.h"
#include "ordering/bucket_queue.h"

enum {
    NONE = -1
};

/* A variable or, once eliminated, an element. */
typedef struct node {
    int32_t *list;    /* of a variable: its elements, then its neighbours outside them; of an element: its variables */
    int64_t mark;     /* of an element: 0 once absorbed, else the stamp plus its weight outside the new element */
    int32_t length;   /* of the list */
    int32_t elements; /* at the start of a variable's list */
    int32_t weight;   /* of a variable: negated while it is in the new element; 0 once merged or eliminated */
    int32_t degree;   /* of a variable: a bound on its neighbours' weight; of an element: its variables' weight */
} node;

/* What is needed of a variable less often. */
typedef struct node_links {
    int32_t next_member, last_member; /* the vertices that it stands for, as a list that starts at itself */
    int32_t next_alike;
    uint32_t hash;
} node_links;

typedef struct quotient {
    int32_t inner, count; /* the piece's vertices come first, then the halo */
    node *nodes;
    node_links *links;
    int32_t *alike;                       /* a hash table of the new element's variables; all NONE between steps */
    int32_t *pool, *pool_next, *pool_end; /* the elements' lists, in the order of `pivots` */
    int32_t *pivots, pivot_count;         /* the elements that were alive at the last compaction, or came since */
    int64_t stamp;                        /* above every mark but those of the present step */
    int32_t heaviest_element, weight_left;
    int64_t work;
    corrie_bucket_queue queue;
} quotient;

static int64_t power_of_two_above(int64_t n) {
    return (int64_t)1 << (64 - __builtin_clzll((uint64_t)n | 1));
}

/* Numbers the halo in the order in which it is met, by a hash table of positions. */
typedef struct halo_table {
    int32_t *positions, *numbers;
    uint32_t mask;
} halo_table;

static int32_t halo_number(quotient *q, const halo_table *table, int32_t position, int32_t weight) {
    uint32_t slot = (uint32_t)(((uint64_t)position * 0x9e3779b97f4a7c15ULL) >> 32) & table->mask;
    while (table->positions[slot] != NONE && table->positions[slot] != position)
        slot = (slot + 1) & table->mask;
    if (table->positions[slot] == NONE) {
        table->positions[slot] = position;
        table->numbers[slot] = q->count;
        q->nodes[q->count++] = (node){.mark = 1, .weight = weight};
    }
    return table->numbers[slot];
}

static void read_lists(quotient *q, const corrie_piece *piece, const halo_table *table, int32_t *lists) {
    const corrie_graph *graph = piece->graph;
    for (int32_t i = 0; i < q->inner; i++) {
        const int32_t v = piece->order[piece->begin + i];
        int32_t degree = 0, length = 0;
        for (int64_t e = graph->offsets[v]; e < graph->offsets[v + 1]; e++) {
            const int32_t u = graph->neighbours[e], position = piece->position[u];
            int32_t number = position - piece->begin;
            if (position >= piece->horizon)
                continue;
            if (position >= piece->end) {
                number = halo_number(q, table, position, graph->weights[u]);
                q->nodes[number].length++;
            }
            lists[length++] = number;
            degree += graph->weights[u];
        }
        q->nodes[i] = (node){.list = lists, .mark = 1, .length = length, .weight = graph->weights[v], .degree = degree};
        lists += length;
    }
    for (int32_t h = q->inner; h < q->count; h++) {
        q->nodes[h].list = lists;
        lists += q->nodes[h].length;
        q->nodes[h].length = 0;
    }
    for (int32_t i = 0; i < q->inner && q->count > q->inner; i++) {
        for (int32_t k = 0; k < q->nodes[i].length; k++) {
            node *other = &q->nodes[q->nodes[i].list[k]];
            if (q->nodes[i].list[k] >= q->inner)
                other->list[other->length++] = i;
        }
    }
}

/* Twice the fill that eliminating a variable would add, for each of its columns, if `clique` of its `degree` neighbours
 * are already joined. */
static inline float fill_score(int32_t degree, int32_t clique, int32_t weight) {
    return (float)(degree - clique) * ((float)degree + (float)clique - 1) / (float)weight;
}

static corrie_status build(quotient *q, const corrie_piece *piece, corrie_scratch *scratch) {
    const corrie_graph *graph = piece->graph;
    int64_t edges = 0, outward = 0;
    for (int32_t k = piece->begin; k < piece->end; k++) {
        const int32_t v = piece->order[k];
        edges += corrie_graph_degree(graph, v);
        for (int64_t e = graph->offsets[v]; e < graph->offsets[v + 1]; e++)
            outward += piece->position[graph->neighbours[e]] >= piece->end;
    }
    q->count = q->inner = piece->end - piece->begin;
    const int64_t halo = corrie_min(outward, piece->horizon - piece->end), most = q->inner + halo;
    const int64_t slots = power_of_two_above(halo + halo / 2), pool = edges + 2 * most;
    halo_table table = {.mask = (uint32_t)(slots - 1)};
    table.positions = corrie_scratch_take(scratch, slots, sizeof *table.positions);
    table.numbers = corrie_scratch_take(scratch, slots, sizeof *table.numbers);
    int32_t *lists = corrie_scratch_take(scratch, edges + outward, sizeof *lists);
    q->nodes = corrie_scratch_take(scratch, most, sizeof *q->nodes);
    q->links = corrie_scratch_take(scratch, most, sizeof *q->links);
    q->alike = corrie_scratch_take(scratch, power_of_two_above(most), sizeof *q->alike);
    q->pivots = corrie_scratch_take(scratch, q->inner, sizeof *q->pivots);
    q->queue.links = corrie_scratch_take(scratch, (int64_t)q->inner + CORRIE_BUCKETS, sizeof *q->queue.links);
    q->pool = q->pool_next = corrie_scratch_take(scratch, pool, sizeof *q->pool);
    CORRIE_TRY(scratch->overflow.status);

    q->pool_end = q->pool + pool;
    q->stamp = 2;
    memset(table.positions, NONE, (size_t)slots * sizeof *table.positions);
    read_lists(q, piece, &table, lists);
    memset(q->alike, NONE, (size_t)power_of_two_above(q->count) * sizeof *q->alike);
    for (int32_t i = q->count - 1; i >= 0; i--) {
        q->links[i] = (node_links){.next_member = NONE, .last_member = i};
        q->weight_left += q->nodes[i].weight;
        if (i < q->inner)
            corrie_bucket_queue_add(&q->queue, i, fill_score(q->nodes[i].degree, 0, q->nodes[i].weight));
    }
    return CORRIE_OK;
}

/* Live elements never hold more than the piece had edges, so this always leaves room for two more. */
static void compact_pool(quotient *q) {
    int32_t kept = 0;
    q->pool_next = q->pool;
    for (int32_t k = 0; k < q->pivot_count; k++) {
        node *element = &q->nodes[q->pivots[k]];
        if (element->mark == 0)
            continue;
        element->list = memmove(q->pool_next, element->list, (size_t)element->length * sizeof *q->pool);
        q->pool_next += element->length;
        q->pivots[kept++] = q->pivots[k];
    }
    q->pivot_count = kept;
}

/* Appends to `out` the live variables of a list that are not there yet. */
static inline int32_t *gather(node *nodes, const int32_t *list, int32_t length, int32_t *out) {
    for (int32_t k = 0; k < length; k++) {
        const int32_t i = list[k], weight = nodes[i].weight;
        nodes[i].weight = weight > 0 ? -weight : weight;
        *out = i;
        out += weight > 0;
    }
    return out;
}

/* Turns the pivot into the element of all its neighbours, which absorbs the elements that it was in. */
static void form_element(quotient *q, int32_t p) {
    if (q->pool_end - q->pool_next < q->count)
        compact_pool(q);
    node *pivot = &q->nodes[p];
    q->weight_left -= pivot->weight;
    pivot->weight = 0;
    int32_t *end = q->pool_next;
    for (int32_t k = 0; k < pivot->elements; k++) {
        node *element = &q->nodes[pivot->list[k]];
        if (element->mark != 0)
            end = gather(q->nodes, element->list, element->length, end);
        element->mark = 0;
    }
    end = gather(q->nodes, pivot->list + pivot->elements, pivot->length - pivot->elements, end);
    pivot->list = q->pool_next;
    pivot->length = (int32_t)(end - q->pool_next);
    q->pivots[q->pivot_count++] = p;
}

/* Marks each element that meets the new one with its weight outside it. */
static void measure_overlaps(quotient *q, node *pivot) {
    node *nodes = q->nodes;
    const int64_t stamp = q->stamp;
    int32_t total = 0;
    for (int32_t k = 0; k < pivot->length; k++) {
        const node variable = nodes[pivot->list[k]];
        total -= variable.weight;
        if (pivot->list[k] < q->inner)
            corrie_bucket_queue_remove(&q->queue, pivot->list[k]);
        for (int32_t j = 0; j < variable.elements; j++) {
            node *element = &nodes[variable.list[j]];
            const int64_t mark = element->mark, whole = stamp + element->degree;
            element->mark = ((mark >= stamp ? mark : whole) + variable.weight) & -(int64_t)(mark != 0);
        }
    }
    pivot->degree = total;
}

/* Drops from variable i's list what the new element p covers, adds p, and returns a bound on the weight of i's
 * neighbours outside p. The list cannot grow, as it loses p itself or an element that p has absorbed. */
static int64_t prune_list(quotient *q, int32_t i, int32_t p) {
    node *nodes = q->nodes, *variable = &nodes[i];
    int32_t *list = variable->list, kept = 0;
    const int32_t old_elements = variable->elements, old_length = variable->length;
    const int64_t stamp = q->stamp;
    int64_t outside = 0;
    uint32_t hash = 0;
    for (int32_t k = 0; k < old_elements; k++) {
        const int32_t e = list[k];
        const int64_t mark = nodes[e].mark, keep = -(int64_t)(mark > stamp);
        nodes[e].mark = mark & keep; /* an element wholly inside p is absorbed too */
        outside += (mark - stamp) & keep;
        hash += (uint32_t)(e & keep);
        list[kept] = e;
        kept -= (int32_t)keep;
    }
    const int32_t elements = kept;
    for (int32_t k = old_elements; k < old_length; k++) {
        const int32_t j = list[k], weight = nodes[j].weight, keep = -(int32_t)(weight > 0);
        outside += weight & keep;
        hash += (uint32_t)(j & keep);
        list[kept] = j;
        kept -= keep;
    }
    list[kept] = list[elements];
    list[elements] = p;
    variable->elements = elements + 1;
    variable->length = kept + 1;
    q->links[i].hash = hash;
    q->work += old_length;
    return outside;
}

/* From now on, variable `into` stands for the vertices of variable i too. */
static void take_members(quotient *q, int32_t into, int32_t i) {
    q->links[q->links[into].last_member].next_member = i;
    q->links[into].last_member = q->links[i].last_member;
    q->nodes[i].weight = 0;
}

/* Whether variable j's list holds what i's does. Their lengths are equal, and neither has repeats. */
static bool lists_agree(const quotient *q, int32_t i, int32_t j, uint8_t *seen) {
    const node *a = &q->nodes[i], *b = &q->nodes[j];
    int32_t shared = 0;
    for (int32_t k = 0; k < a->length; k++)
        seen[a->list[k]] = 1;
    for (int32_t k = 0; k < a->length; k++)
        shared += seen[b->list[k]];
    for (int32_t k = 0; k < a->length; k++)
        seen[a->list[k]] = 0;
    return shared == a->length;
}

/* Merges variable i into one with the same list, or else enters it in the hash table. */
static void merge_or_enter(quotient *q, int32_t i, uint32_t mask, uint8_t *seen) {
    int32_t *head = &q->alike[q->links[i].hash & mask];
    for (int32_t j = *head; j != NONE; j = q->links[j].next_alike) {
        if (q->links[j].hash == q->links[i].hash && q->nodes[j].length == q->nodes[i].length &&
            (j < q->inner) == (i < q->inner) && lists_agree(q, i, j, seen)) {
            q->nodes[j].weight += q->nodes[i].weight;
            take_members(q, j, i);
            return;
        }
    }
    q->links[i].next_alike = *head;
    *head = i;
}

static void update_variables(quotient *q, int32_t p, uint8_t *seen) {
    node *pivot = &q->nodes[p];
    const uint32_t mask = (uint32_t)corrie_min(4 * power_of_two_above(pivot->length), power_of_two_above(q->count)) - 1;
    for (int32_t k = 0; k < pivot->length; k++) {
        const int32_t i = pivot->list[k];
        node *variable = &q->nodes[i];
        const int64_t outside = prune_list(q, i, p);
        if (outside == 0 && i < q->inner) { /* it goes with the pivot, at no further fill */
            pivot->degree += variable->weight;
            q->weight_left += variable->weight;
            take_members(q, p, i);
        } else {
            variable->degree = (int32_t)corrie_min(variable->degree, outside);
            merge_or_enter(q, i, mask, seen);
        }
    }
    memset(q->alike, NONE, ((size_t)mask + 1) * sizeof *q->alike);
}

/* Ranks the new element's variables again, and drops those that have gone from its list. */
static void finish_element(quotient *q, node *pivot) {
    int32_t kept = 0;
    for (int32_t k = 0; k < pivot->length; k++) {
        const int32_t i = pivot->list[k];
        node *variable = &q->nodes[i];
        if (variable->weight == 0)
            continue;
        variable->weight = -variable->weight;
        pivot->list[kept++] = i;
        if (i < q->inner) {
            const int32_t clique = pivot->degree - variable->weight;
            variable->degree =
                (int32_t)corrie_min((int64_t)variable->degree + clique, q->weight_left - variable->weight);
            corrie_bucket_queue_add(&q->queue, i, fill_score(variable->degree, clique, variable->weight));
        }
    }
    pivot->length = kept;
    q->pool_next += kept;
    q->heaviest_element = (int32_t)corrie_max(q->heaviest_element, pivot->degree);
    q->stamp += (int64_t)q->heaviest_element + 1;
}

corrie_status corrie_minimum_degree(const corrie_piece *piece, double patience, corrie_scratch *scratch) {
    quotient q = {0};
    CORRIE_TRY(build(&q, piece, scratch));
    uint8_t *seen = corrie_scratch_take(scratch, q.count, sizeof *seen);
    int32_t *vertices = corrie_scratch_take(scratch, q.inner, sizeof *vertices);
    CORRIE_TRY(scratch->overflow.status);
    int32_t *out = piece->order + piece->begin;
    memset(seen, 0, (size_t)q.count);
    memcpy(vertices, out, (size_t)q.inner * sizeof *vertices);

    const double allowed_work = patience * (double)(q.pool_end - q.pool);
    for (int32_t p = corrie_bucket_queue_pop(&q.queue); p != NONE; p = corrie_bucket_queue_pop(&q.queue)) {
        if ((double)q.work < allowed_work) {
            form_element(&q, p);
            measure_overlaps(&q, &q.nodes[p]);
            update_variables(&q, p, seen);
            finish_element(&q, &q.nodes[p]);
        }
        for (int32_t i = p; i != NONE; i = q.links[i].next_member)
            *out++ = vertices[i];
    }
    return CORRIE_OK;
}
