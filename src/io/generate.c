/* The families of test problems, by name. */
#include "io/generate.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "io/file.h"

typedef struct maker {
    corrie_family family;
    corrie_status (*bundle)(corrie_context *context, int64_t size, uint64_t seed, corrie_bundle **bundle);
    corrie_status (*triplets)(corrie_context *context, int64_t size, uint64_t seed, corrie_triplets **triplets);
    corrie_status (*graph)(corrie_context *context, int64_t size, uint64_t seed, corrie_pose_graph **graph);
} maker;

/* The largest sizes keep rows and observations below 2^31. */
static const maker makers[] = {
    {{"plaza", "N cameras all round one scene, with 560 points for each", 2, 500000, CORRIE_FORMAT_BAL},
     .bundle = corrie_make_plaza},
    {{"street", "N cameras along a loop, with 90 points for each that only neighbours see", 16, 3000000,
      CORRIE_FORMAT_BAL},
     .bundle = corrie_make_street},
    {{"sphere", "a pose graph of N x N poses, on a spiral whose turns are tied to each other", 2, 13000,
      CORRIE_FORMAT_G2O},
     .graph = corrie_make_sphere},
    {{"grid2d", "a weighted 5-point Laplacian on N x N nodes", 1, 46340, CORRIE_FORMAT_MATRIX_MARKET},
     .triplets = corrie_make_grid2d},
    {{"grid3d", "a weighted 7-point Laplacian on N x N x N nodes", 1, 1290, CORRIE_FORMAT_MATRIX_MARKET},
     .triplets = corrie_make_grid3d},
    {{"solid", "a 27-point stencil on N x N x N nodes of three coupled unknowns", 1, 894, CORRIE_FORMAT_MATRIX_MARKET},
     .triplets = corrie_make_solid},
    {{"slopes", "least squares: N x N heights from their slopes and one height in a hundred", 1, 32000,
      CORRIE_FORMAT_MATRIX_MARKET},
     .triplets = corrie_make_slopes},
    {{"rays", "least squares: N x N cells from sums along rays of random direction and length", 1, 20000,
      CORRIE_FORMAT_MATRIX_MARKET},
     .triplets = corrie_make_rays},
};

const corrie_family *corrie_family_at(int index) {
    return index >= 0 && index < CORRIE_COUNT_OF(makers) ? &makers[index].family : NULL;
}

static corrie_status parse_size(corrie_context *context, const corrie_family *family, const char *digits,
                                int64_t *size) {
    *size = strspn(digits, "0123456789") == strlen(digits) ? strtoll(digits, NULL, 10) : 0;
    if (*size >= family->min_size && *size <= family->max_size)
        return CORRIE_OK;
    return CORRIE_FAIL(context, *size > family->max_size ? CORRIE_TOO_LARGE : CORRIE_INVALID_ARGUMENT,
                       "%s-N needs a whole number N from %lld to %lld, not %s", family->name,
                       (long long)family->min_size, (long long)family->max_size,
                       corrie_excerpt_of(digits, digits + strlen(digits)).text);
}

static corrie_status find_maker(corrie_context *context, const char *name, const void *result, const maker **found,
                                int64_t *size) {
    CORRIE_TRY(corrie_context_check(context));
    if (!name || !result)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "a test problem needs a name and a place for it");
    const size_t length = strcspn(name, "-");
    char known[256] = "";
    for (int k = 0; k < CORRIE_COUNT_OF(makers); k++) {
        const char *family = makers[k].family.name;
        if (strlen(family) == length && strncmp(name, family, length) == 0) {
            *found = &makers[k];
            return parse_size(context, &makers[k].family, name + length + (name[length] == '-'), size);
        }
        corrie_format(known + strlen(known), sizeof known - strlen(known), "%s%s-N", k ? ", " : "", family);
    }
    return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "no test problem is named %s; there are %s",
                       corrie_excerpt_of(name, name + strlen(name)).text, known);
}

corrie_status corrie_family_find(corrie_context *context, const char *name, const corrie_family **family) {
    const maker *found;
    int64_t size;
    const corrie_status status = find_maker(context, name, family, &found, &size);
    if (family)
        *family = status == CORRIE_OK ? &found->family : NULL;
    return status;
}

static corrie_status refuse_kind(corrie_context *context, const char *name, const maker *found, const char *wanted) {
    const char *other = found->graph ? "pose graph" : "matrix";
    return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s is a %s, not a %s", name, found->bundle ? "bundle" : other,
                       wanted);
}

corrie_status corrie_generate_bundle(corrie_context *context, const char *name, uint64_t seed, corrie_bundle **bundle) {
    const maker *found;
    int64_t size;
    if (bundle)
        *bundle = NULL;
    CORRIE_TRY(find_maker(context, name, bundle, &found, &size));
    if (!found->bundle)
        return refuse_kind(context, name, found, "bundle");
    return found->bundle(context, size, seed, bundle);
}

corrie_status corrie_generate_pose_graph(corrie_context *context, const char *name, uint64_t seed,
                                         corrie_pose_graph **graph) {
    const maker *found;
    int64_t size;
    if (graph)
        *graph = NULL;
    CORRIE_TRY(find_maker(context, name, graph, &found, &size));
    if (!found->graph)
        return refuse_kind(context, name, found, "pose graph");
    return found->graph(context, size, seed, graph);
}

corrie_status corrie_generate_triplets(corrie_context *context, const char *name, uint64_t seed,
                                       corrie_triplets **triplets) {
    const maker *found;
    int64_t size;
    if (triplets)
        *triplets = NULL;
    CORRIE_TRY(find_maker(context, name, triplets, &found, &size));
    if (!found->triplets)
        return refuse_kind(context, name, found, "matrix");
    return found->triplets(context, size, seed, triplets);
}
