#include "io/pose_graph.h"

#include "io/scan.h"

enum {
    MOST_RECORDS = (1 << 29) - 1 /* of a kind, so that the poses which edges and sightings name number under 2^31 */
};

static const uint8_t upper2[] = {0, 1, 3}, upper3[] = {0, 1, 2, 4, 5, 8};
static const uint8_t upper6[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 14, 15, 16, 17, 21, 22, 23, 28, 29, 35};
static const uint8_t toro3[] = {0, 1, 4, 8, 2, 5}; /* xx xy yy tt xt yt */

static const corrie_record records[] = {
    {"EDGE_SE3:QUAT", CORRIE_FORMAT_G2O, CORRIE_RECORD_EDGE, 3, 7, 6, upper6},
    {"EDGE_SE2", CORRIE_FORMAT_G2O, CORRIE_RECORD_EDGE, 2, 3, 3, upper3},
    {"EDGE_SE2_XY", CORRIE_FORMAT_G2O, CORRIE_RECORD_SIGHTING, 2, 2, 2, upper2},
    {"VERTEX_SE3:QUAT", CORRIE_FORMAT_G2O, CORRIE_RECORD_POSE, 3, 7, 0, NULL},
    {"VERTEX_SE2", CORRIE_FORMAT_G2O, CORRIE_RECORD_POSE, 2, 3, 0, NULL},
    {"VERTEX_XY", CORRIE_FORMAT_G2O, CORRIE_RECORD_LANDMARK, 2, 2, 0, NULL},
    {"EDGE2", CORRIE_FORMAT_TORO, CORRIE_RECORD_EDGE, 2, 3, 3, toro3},
    {"VERTEX2", CORRIE_FORMAT_TORO, CORRIE_RECORD_POSE, 2, 3, 0, NULL},
    {"FIX", CORRIE_FORMAT_G2O, CORRIE_RECORD_FIX, 0, 0, 0, NULL},
};

static bool is_tag(const char *word, const char *tag) {
    for (; *tag; word++, tag++)
        if ((*word >= 'a' && *word <= 'z' ? *word - ('a' - 'A') : *word) != *tag)
            return false;
    return corrie_is_space(*word);
}

const corrie_record *corrie_record_at(const char *word) {
    static const corrie_record unknown = {.kind = CORRIE_RECORD_UNKNOWN}, comment = {.kind = CORRIE_RECORD_COMMENT};
    for (int k = 0; k < CORRIE_COUNT_OF(records); k++)
        if (is_tag(word, records[k].tag))
            return &records[k];
    return *word == '#' || *word == '\n' ? &comment : &unknown;
}

const corrie_record *corrie_record_of(corrie_file_format format, int dimensions, corrie_record_kind kind) {
    for (const corrie_record *record = records; record < records + CORRIE_COUNT_OF(records); record++)
        if (record->format == format && record->dimensions == dimensions && record->kind == kind)
            return record;
    return NULL;
}

typedef struct owned_graph {
    corrie_pose_graph graph;
    corrie_arena arena;
} owned_graph;

static corrie_array new_array(corrie_arena *arena, corrie_type type, int64_t rows, int64_t cols) {
    return corrie_host_array(corrie_host_alloc(arena, rows * cols, corrie_type_size(type)), type, rows, cols);
}

static void make_vertices(corrie_arena *arena, int64_t rows, int64_t cols, corrie_vertices *vertices) {
    vertices->values = new_array(arena, CORRIE_FLOAT64, rows, cols);
    vertices->ids = new_array(arena, CORRIE_INT64, rows, 1);
    vertices->fixed = corrie_host_array(corrie_host_zeros(arena, rows, 1), CORRIE_UINT8, rows, 1);
}

static void make_edges(corrie_arena *arena, int64_t rows, const corrie_record *record, corrie_edges *edges) {
    edges->arguments[0] = new_array(arena, CORRIE_INT32, rows, 1);
    edges->arguments[1] = new_array(arena, CORRIE_INT32, rows, 1);
    edges->arguments[2] = new_array(arena, CORRIE_FLOAT64, rows, record->values);
    edges->information = new_array(arena, CORRIE_FLOAT64, rows, (int64_t)record->size * record->size);
}

corrie_status corrie_pose_graph_create(corrie_context *context, const char *name, int dimensions, const int64_t *rows,
                                       corrie_pose_graph **graph) {
    for (int kind = 0; kind < CORRIE_RECORD_FIX; kind++)
        if (rows[kind] > MOST_RECORDS)
            return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "%s: %lld %s of one kind are past the limit of 2^29 - 1",
                               name, (long long)rows[kind], kind < CORRIE_RECORD_EDGE ? "vertices" : "edges");
    const corrie_record *edge = corrie_record_of(CORRIE_FORMAT_G2O, dimensions, CORRIE_RECORD_EDGE);
    const corrie_record *sighting = corrie_record_of(CORRIE_FORMAT_G2O, 2, CORRIE_RECORD_SIGHTING);
    corrie_arena arena = {.context = context};
    corrie_pose_graph made = {.size = sizeof made, .dimensions = dimensions};
    owned_graph *owned = corrie_host_alloc(&arena, 1, sizeof *owned);
    make_vertices(&arena, rows[CORRIE_RECORD_POSE], edge->values, &made.poses);
    make_vertices(&arena, rows[CORRIE_RECORD_LANDMARK], sighting->values, &made.landmarks);
    make_edges(&arena, rows[CORRIE_RECORD_EDGE], edge, &made.edges);
    make_edges(&arena, rows[CORRIE_RECORD_SIGHTING], sighting, &made.sightings);
    if (arena.status != CORRIE_OK) {
        corrie_arena_release(&arena);
        return CORRIE_OUT_OF_MEMORY;
    }
    *owned = (owned_graph){made, arena};
    *graph = &owned->graph;
    return CORRIE_OK;
}

corrie_status corrie_pose_graph_resize(corrie_pose_graph *graph, corrie_vertices *vertices, int64_t rows) {
    corrie_arena *arena = &((owned_graph *)graph)->arena;
    make_vertices(arena, rows, vertices->values.cols, vertices);
    return arena->status;
}

void corrie_pose_graph_destroy(corrie_pose_graph *graph) {
    if (graph)
        corrie_arena_release(&((owned_graph *)graph)->arena);
}
