/* Reads g2o and TORO: a record on each line. One pass counts each chunk's records by kind, a second parses them into
 * their rows, and then ids become row numbers. Poses and landmarks are looked up apart, so they may share ids. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "io/pose_graph.h"
#include "io/scan.h"

typedef struct tally {
    int64_t count[CORRIE_RECORD_KINDS];
    const char *first_unknown, *first_of_dimensions[4];
    int64_t clamped;
} tally;

typedef struct vertex_key {
    int64_t id, row;
} vertex_key;

typedef struct reader {
    const corrie_file *file;
    corrie_arena *scratch;
    corrie_chunks chunks;
    tally *tallies; /* for each chunk; once they are summed, `count` holds what comes before it */
    tally total;
    corrie_pose_graph *graph;
    int64_t *ends[2];    /* two ids for each edge, and for each sighting */
    vertex_key *keys[2]; /* of poses and of landmarks, by rising id */
} reader;

static corrie_vertices *vertices_of(const reader *in, corrie_record_kind kind) {
    return kind == CORRIE_RECORD_POSE ? &in->graph->poses : &in->graph->landmarks;
}

static corrie_edges *edges_of(const reader *in, corrie_record_kind kind) {
    return kind == CORRIE_RECORD_EDGE ? &in->graph->edges : &in->graph->sightings;
}

/* The first word of the line after `at`'s. */
static const char *next_record(const char *at) {
    return corrie_skip_blanks(corrie_next_line(at));
}

static bool ends_record(const char *at) {
    return *at == '\n' || *at == '#';
}

/* Where a table's row stands in the file, for messages. */
static const char *find_record(const reader *in, corrie_record_kind kind, int64_t row) {
    const char *at = corrie_skip_blanks(in->file->begin);
    while (corrie_record_at(at)->kind != kind || row-- > 0)
        at = next_record(at);
    return at;
}

/* ---- Counting ---- */

static int64_t count_nothing(const void *data, const char *begin, const char *end) {
    (void)data, (void)begin, (void)end;
    return 0;
}

static void keep_first(const char **first, const char *at) {
    *first = *first ? *first : at;
}

static void tally_chunk(const void *data, corrie_chunk *chunk) {
    const reader *in = data;
    tally t = {0};
    for (const char *at = corrie_skip_blanks(chunk->begin); at < chunk->end; at = next_record(at)) {
        const corrie_record *record = corrie_record_at(at);
        t.count[record->kind]++;
        keep_first(
            record->kind == CORRIE_RECORD_UNKNOWN ? &t.first_unknown : &t.first_of_dimensions[record->dimensions], at);
    }
    in->tallies[chunk - in->chunks.list] = t;
}

static corrie_status count_records(reader *in) {
    CORRIE_TRY(corrie_cut_chunks(in->file, in->scratch, in->file->begin, NULL, count_nothing, NULL, &in->chunks));
    in->tallies = corrie_host_alloc(in->scratch, in->chunks.count, sizeof *in->tallies);
    CORRIE_TRY(in->scratch->status);
    corrie_parse_chunks(in->file, &in->chunks, tally_chunk, in);
    for (tally *t = in->tallies; t < in->tallies + in->chunks.count; t++) {
        for (int kind = 0; kind < CORRIE_RECORD_KINDS; kind++) {
            in->total.count[kind] += t->count[kind];
            t->count[kind] = in->total.count[kind] - t->count[kind];
        }
        keep_first(&in->total.first_unknown, t->first_unknown);
        keep_first(&in->total.first_of_dimensions[2], t->first_of_dimensions[2]);
        keep_first(&in->total.first_of_dimensions[3], t->first_of_dimensions[3]);
    }
    return CORRIE_OK;
}

static corrie_status check_tags(const reader *in) {
    const char *unknown = in->total.first_unknown;
    const char *flat = in->total.first_of_dimensions[2], *solid = in->total.first_of_dimensions[3];
    if (unknown && !in->file->options.skip_unknown_tags)
        return CORRIE_FAIL_AT(in->file, unknown, CORRIE_UNSUPPORTED,
                              "the tag %s is unknown; `skip_unknown_tags` would skip such lines, %lld in all",
                              corrie_excerpt_of(unknown, corrie_word_end(unknown)).text,
                              (long long)in->total.count[CORRIE_RECORD_UNKNOWN]);
    if (flat && solid)
        return CORRIE_FAIL_AT(in->file, flat < solid ? solid : flat, CORRIE_UNSUPPORTED,
                              "records of two and of three dimensions are mixed");
    if (!flat && !solid)
        return CORRIE_FAIL_AT(in->file, unknown, CORRIE_UNSUPPORTED, "there is no vertex or edge with a known tag");
    return CORRIE_OK;
}

/* ---- Parsing ---- */

/* Exactly, since ids that are made from a letter and a number have 19 digits. */
static bool take_id(const char **at, int64_t *id, corrie_fault *fault) {
    const char *word = corrie_skip_blanks(*at), *digits = word + (*word == '-' || *word == '+');
    uint64_t magnitude = 0;
    *at = corrie_scan_digits(digits, &magnitude);
    if (*at == digits || *at - digits > 19 || magnitude > INT64_MAX || !corrie_is_space(**at)) {
        *fault = (corrie_fault){.at = word, .what = "a vertex's id (a whole number below 2^63)"};
        return false;
    }
    *id = *word == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

/* A quaternion that has length 1 to rounding keeps its bits, so that what is written reads back the same. */
static bool normalise(double *q) {
    const double square = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3], length = sqrt(square);
    if (!isnormal(square))
        return false;
    for (int k = 0; k < 4 && fabs(square - 1) > 4 * DBL_EPSILON; k++)
        q[k] /= length;
    return true;
}

static bool take_values(const char **at, const corrie_record *record, double *values, corrie_fault *fault) {
    const char *quaternion = NULL;
    for (int k = 0; k < record->values; k++) {
        *at = corrie_skip_blanks(*at);
        quaternion = k == 3 ? *at : quaternion;
        if (!corrie_take_real(at, record->size ? "an edge's measurement" : "a vertex's value", &values[k], fault))
            return false;
    }
    if (quaternion && !normalise(values + 3))
        *fault = (corrie_fault){.at = quaternion, .what = "a quaternion that can be scaled to length 1"};
    return !fault->at;
}

static bool take_information(const char **at, const corrie_record *record, double *matrix, corrie_fault *fault) {
    const int n = record->size;
    for (int k = 0; k < n * (n + 1) / 2; k++) {
        const int place = record->triangle[k];
        *at = corrie_skip_blanks(*at);
        if (!corrie_take_real(at, "an entry of the information matrix", &matrix[place], fault))
            return false;
        matrix[place % n * n + place / n] = matrix[place];
    }
    return true;
}

static double *row_of(const corrie_array *array, int64_t row) {
    return (double *)array->data + row * array->cols;
}

static bool take_record(const reader *in, const char **at, const corrie_record *record, tally *t, corrie_fault *fault) {
    const int64_t row = t->count[record->kind]++;
    if (record->size == 0) {
        const corrie_vertices *vertices = vertices_of(in, record->kind);
        return take_id(at, (int64_t *)vertices->ids.data + row, fault) &&
               take_values(at, record, row_of(&vertices->values, row), fault);
    }
    const corrie_edges *edges = edges_of(in, record->kind);
    int64_t *ends = in->ends[record->kind - CORRIE_RECORD_EDGE] + 2 * row;
    if (!take_id(at, &ends[0], fault) || !take_id(at, &ends[1], fault) ||
        !take_values(at, record, row_of(&edges->arguments[2], row), fault) ||
        !take_information(at, record, row_of(&edges->information, row), fault))
        return false;
    t->clamped += corrie_clamp_information(row_of(&edges->information, row), record->size);
    return true;
}

static void parse_chunk(const void *data, corrie_chunk *chunk) {
    const reader *in = data;
    tally t = in->tallies[chunk - in->chunks.list];
    for (const char *at = corrie_skip_blanks(chunk->begin); at < chunk->end; at = next_record(at)) {
        const corrie_record *record = corrie_record_at(at);
        if (record->kind >= CORRIE_RECORD_FIX)
            continue;
        at = corrie_word_end(at);
        if (!take_record(in, &at, record, &t, &chunk->fault))
            return;
        if (!ends_record(at = corrie_skip_blanks(at))) {
            chunk->fault = (corrie_fault){.at = at, .what = "the end of the line"};
            return;
        }
    }
    in->tallies[chunk - in->chunks.list].clamped = t.clamped;
}

static corrie_status parse_records(reader *in) {
    const int64_t *count = in->total.count;
    const int dimensions = in->total.first_of_dimensions[3] ? 3 : 2;
    CORRIE_TRY(corrie_pose_graph_create(in->file->context, in->file->name, dimensions, count, &in->graph));
    in->ends[0] = corrie_host_alloc(in->scratch, 2 * count[CORRIE_RECORD_EDGE], sizeof(int64_t));
    in->ends[1] = corrie_host_alloc(in->scratch, 2 * count[CORRIE_RECORD_SIGHTING], sizeof(int64_t));
    CORRIE_TRY(in->scratch->status);
    const corrie_fault *fault = corrie_parse_chunks(in->file, &in->chunks, parse_chunk, in);
    for (int64_t k = 0; k < in->chunks.count; k++)
        in->graph->clamped += in->tallies[k].clamped;
    in->graph->skipped = count[CORRIE_RECORD_UNKNOWN];
    return fault ? corrie_report_fault(in->file, fault) : CORRIE_OK;
}

/* ---- From ids to rows ---- */

static int compare_keys(const void *a, const void *b) {
    const vertex_key *p = a, *q = b;
    return p->id != q->id ? (p->id > q->id) - (p->id < q->id) : (p->row > q->row) - (p->row < q->row);
}

/* The table of vertices that holds an end of an edge or of a sighting. */
static corrie_record_kind kind_of_end(corrie_record_kind kind, int64_t end) {
    return kind == CORRIE_RECORD_SIGHTING && end % 2 ? CORRIE_RECORD_LANDMARK : CORRIE_RECORD_POSE;
}

static const char *noun_of(corrie_record_kind kind) {
    return kind == CORRIE_RECORD_POSE ? "pose" : "landmark";
}

/* For a file that lists no vertices of a kind: they are those that its edges name. */
static corrie_status infer_vertices(reader *in, corrie_record_kind wanted) {
    const int64_t *count = in->total.count;
    const int64_t most = 2 * count[CORRIE_RECORD_EDGE] * (wanted == CORRIE_RECORD_POSE) + count[CORRIE_RECORD_SIGHTING];
    vertex_key *keys = in->keys[wanted] = corrie_host_alloc(in->scratch, most, sizeof *keys);
    CORRIE_TRY(in->scratch->status);
    int64_t named = 0, rows = 0;
    for (corrie_record_kind kind = CORRIE_RECORD_EDGE; kind <= CORRIE_RECORD_SIGHTING; kind++)
        for (int64_t end = 0; end < 2 * count[kind]; end++)
            if (kind_of_end(kind, end) == wanted)
                keys[named++] = (vertex_key){in->ends[kind - CORRIE_RECORD_EDGE][end], 0};
    qsort(keys, (size_t)named, sizeof *keys, compare_keys);
    for (int64_t k = 0; k < named; k++)
        if (rows == 0 || keys[k].id != keys[rows - 1].id) {
            keys[rows] = (vertex_key){keys[k].id, rows};
            rows++;
        }
    CORRIE_TRY(corrie_pose_graph_resize(in->graph, vertices_of(in, wanted), rows));
    for (int64_t row = 0; row < rows; row++)
        ((int64_t *)vertices_of(in, wanted)->ids.data)[row] = keys[row].id;
    return CORRIE_OK;
}

static corrie_status index_vertices(reader *in, corrie_record_kind kind) {
    const int64_t rows = in->total.count[kind], *ids = vertices_of(in, kind)->ids.data;
    if (rows == 0)
        return infer_vertices(in, kind);
    vertex_key *keys = in->keys[kind] = corrie_host_alloc(in->scratch, rows, sizeof *keys);
    CORRIE_TRY(in->scratch->status);
    for (int64_t row = 0; row < rows; row++)
        keys[row] = (vertex_key){ids[row], row};
    qsort(keys, (size_t)rows, sizeof *keys, compare_keys);
    for (int64_t k = 1; k < rows; k++)
        if (keys[k].id == keys[k - 1].id)
            return CORRIE_FAIL_AT(in->file, find_record(in, kind, keys[k].row), CORRIE_INVALID_DATA,
                                  "%s %lld is already on line %lld", noun_of(kind), (long long)keys[k].id,
                                  (long long)corrie_line_of(in->file, find_record(in, kind, keys[k - 1].row)));
    return CORRIE_OK;
}

/* The row of the vertex with this id, or -1. */
static int64_t find_vertex(const reader *in, corrie_record_kind kind, int64_t id) {
    const vertex_key *keys = in->keys[kind];
    const int64_t rows = vertices_of(in, kind)->ids.rows;
    if (id >= 0 && id < rows && keys[id].id == id)
        return keys[id].row;
    int64_t low = 0;
    for (int64_t high = rows; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (keys[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < rows && keys[low].id == id ? keys[low].row : -1;
}

static corrie_status link_edges(const reader *in, corrie_record_kind kind) {
    const int64_t *ids = in->ends[kind - CORRIE_RECORD_EDGE];
    for (int64_t end = 0; end < 2 * in->total.count[kind]; end++) {
        const int64_t row = find_vertex(in, kind_of_end(kind, end), ids[end]);
        if (row < 0)
            return CORRIE_FAIL_AT(in->file, find_record(in, kind, end / 2), CORRIE_INVALID_DATA,
                                  "the edge names %s %lld, which the file does not list",
                                  noun_of(kind_of_end(kind, end)), (long long)ids[end]);
        ((int32_t *)edges_of(in, kind)->arguments[end % 2].data)[end / 2] = (int32_t)row;
    }
    return CORRIE_OK;
}

/* Takes the ids after FIX. One that names no vertex may be that of a skipped line. */
static corrie_status take_fixed(const reader *in, const char *at) {
    do {
        int64_t id;
        corrie_fault fault;
        if (!take_id(&at, &id, &fault))
            return corrie_report_fault(in->file, &fault);
        bool is_found = false;
        for (corrie_record_kind kind = CORRIE_RECORD_POSE; kind <= CORRIE_RECORD_LANDMARK; kind++) {
            const int64_t row = find_vertex(in, kind, id);
            if (row >= 0)
                ((uint8_t *)vertices_of(in, kind)->fixed.data)[row] = is_found = true;
        }
        if (!is_found && in->graph->skipped == 0)
            return CORRIE_FAIL_AT(in->file, at, CORRIE_INVALID_DATA, "FIX names vertex %lld, which is not in the file",
                                  (long long)id);
        in->graph->has_fix_lines |= is_found;
    } while (!ends_record(corrie_skip_blanks(at)));
    return CORRIE_OK;
}

static corrie_status fix_vertices(const reader *in) {
    const char *at = corrie_skip_blanks(in->file->begin);
    for (int64_t left = in->total.count[CORRIE_RECORD_FIX]; left > 0; at = next_record(at))
        if (corrie_record_at(at)->kind == CORRIE_RECORD_FIX) {
            CORRIE_TRY(take_fixed(in, corrie_word_end(at)));
            left--;
        }
    if (!in->graph->has_fix_lines && in->graph->poses.fixed.rows > 0)
        *(uint8_t *)in->graph->poses.fixed.data = 1;
    return CORRIE_OK;
}

/* Placing vertices and clamping matrices can overflow, if the numbers are near the largest that a double holds. */
static corrie_status check_finite(const reader *in, const corrie_array *array) {
    for (int64_t k = 0; k < array->rows * array->cols; k++)
        if (!isfinite(((const double *)array->data)[k]))
            return CORRIE_FAIL_AT(in->file, NULL, CORRIE_INVALID_DATA,
                                  "the edges' numbers are so large that sums overflow");
    return CORRIE_OK;
}

static corrie_status complete(const reader *in) {
    const corrie_pose_graph *graph = in->graph;
    if (in->total.count[CORRIE_RECORD_POSE] == 0)
        CORRIE_TRY(corrie_place_poses(in->scratch, graph));
    if (in->total.count[CORRIE_RECORD_LANDMARK] == 0)
        corrie_place_landmarks(graph);
    const corrie_array *derived[] = {&graph->poses.values, &graph->landmarks.values, &graph->edges.information,
                                     &graph->sightings.information};
    for (int k = 0; k < CORRIE_COUNT_OF(derived); k++)
        CORRIE_TRY(check_finite(in, derived[k]));
    return CORRIE_OK;
}

static corrie_status read_graph(reader *in) {
    CORRIE_TRY(count_records(in));
    CORRIE_TRY(check_tags(in));
    CORRIE_TRY(parse_records(in));
    CORRIE_TRY(index_vertices(in, CORRIE_RECORD_POSE));
    CORRIE_TRY(index_vertices(in, CORRIE_RECORD_LANDMARK));
    CORRIE_TRY(link_edges(in, CORRIE_RECORD_EDGE));
    CORRIE_TRY(link_edges(in, CORRIE_RECORD_SIGHTING));
    CORRIE_TRY(fix_vertices(in));
    return complete(in);
}

corrie_status corrie_file_read_pose_graph(const corrie_file *file, corrie_pose_graph **graph) {
    CORRIE_TRY(corrie_check_read(file, graph));
    *graph = NULL;
    if (file->format != CORRIE_FORMAT_G2O && file->format != CORRIE_FORMAT_TORO)
        return corrie_refuse_format(file, "a pose graph");
    corrie_arena scratch = {.context = file->context};
    reader in = {.file = file, .scratch = &scratch};
    const corrie_status status = read_graph(&in);
    corrie_arena_release(&scratch);
    if (status == CORRIE_OK)
        *graph = in.graph;
    else
        corrie_pose_graph_destroy(in.graph);
    return status;
}
