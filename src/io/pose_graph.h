/* Pose graphs that the library owns, and the records that their files hold. */
#ifndef CORRIE_IO_POSE_GRAPH_H
#define CORRIE_IO_POSE_GRAPH_H

#include "io/file.h"

/* What a line holds. The first four are the graph's tables. */
typedef enum corrie_record_kind {
    CORRIE_RECORD_POSE,
    CORRIE_RECORD_LANDMARK,
    CORRIE_RECORD_EDGE,
    CORRIE_RECORD_SIGHTING,
    CORRIE_RECORD_FIX,
    CORRIE_RECORD_UNKNOWN,
    CORRIE_RECORD_COMMENT,
    CORRIE_RECORD_KINDS
} corrie_record_kind;

/* A tag is followed by one id for a vertex or two for an edge, by `values` numbers, and for an edge by one triangle of
 * its information matrix, which has `size` rows. */
typedef struct corrie_record {
    const char *tag;
    corrie_file_format format;
    corrie_record_kind kind;
    int dimensions, values, size;
    const uint8_t *triangle; /* each number's place in the whole matrix */
} corrie_record;

/* The record that the line's first word, at `word`, begins. */
const corrie_record *corrie_record_at(const char *word);

/* The record in which a format holds one of the tables, or NULL if it has none. */
const corrie_record *corrie_record_of(corrie_file_format format, int dimensions, corrie_record_kind kind);

/* `rows` has a count for each table, and `name` is for messages. Only the masks are cleared. */
corrie_status corrie_pose_graph_create(corrie_context *context, const char *name, int dimensions, const int64_t *rows,
                                       corrie_pose_graph **graph);

/* Gives one of the graph's tables of vertices new arrays, of `rows` rows. */
corrie_status corrie_pose_graph_resize(corrie_pose_graph *graph, corrie_vertices *vertices, int64_t rows);

/* These give every pose, or every landmark, a value from the measurements. */
corrie_status corrie_place_poses(corrie_arena *scratch, const corrie_pose_graph *graph);
void corrie_place_landmarks(const corrie_pose_graph *graph);

/* Sets the negative eigenvalues of a symmetric matrix of at most 6 rows to 0. Returns whether it had any, beyond
 * rounding. */
bool corrie_clamp_information(double *matrix, int size);

#endif
