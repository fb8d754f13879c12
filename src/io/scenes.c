/* Synthetic bundle-adjustment scenes. True cameras see true points; the pixels get heavy-tailed noise, and the problem
 * starts from disturbed cameras and points, with no distortion. */
#include "io/bundle.h"
#include "io/generate.h"
#include "io/random.h"

enum {
    LONGEST_TRACK = 40,
    POINTS_PER_BLOCK = 1024
};

enum stream_kind {
    SPACING,
    CAMERA,
    TRACK,
    POINT
};

typedef struct vector {
    double x, y, z;
} vector;

/* A unit quaternion. */
typedef struct rotation {
    double w;
    vector v;
} rotation;

typedef struct camera {
    rotation to_camera;
    vector centre;
    double angle; /* round the scene */
    double focal, k1, k2;
} camera;

/* The cameras that see a point, in rising order, and the one that saw it first. */
typedef struct track {
    int length;
    int64_t first;
    int32_t cameras[LONGEST_TRACK];
} track;

typedef struct scene {
    bool is_street;
    uint64_t seed;
    int64_t camera_count, point_count;
    camera *cameras;
} scene;

static vector add_scaled(vector a, double scale, vector b) {
    return (vector){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

static vector scaled(double scale, vector a) {
    return add_scaled((vector){0}, scale, a);
}

static double dot(vector a, vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vector cross(vector a, vector b) {
    return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static vector rotate(rotation q, vector p) {
    const vector twice = scaled(2, cross(q.v, p));
    return add_scaled(add_scaled(p, q.w, twice), 1, cross(q.v, twice));
}

/* b, then a. */
static rotation compose(rotation a, rotation b) {
    return (rotation){a.w * b.w - dot(a.v, b.v), add_scaled(add_scaled(cross(a.v, b.v), a.w, b.v), b.w, a.v)};
}

static rotation from_rotation_vector(vector r) {
    const double angle = sqrt(dot(r, r));
    return (rotation){cos(angle / 2), scaled(angle > 0 ? sin(angle / 2) / angle : 0, r)};
}

static vector to_rotation_vector(rotation q) {
    const double sine = sqrt(dot(q.v, q.v));
    return scaled(sine > 0 ? copysign(2 * atan2(sine, fabs(q.w)) / sine, q.w) : 0, q.v);
}

/* The upright camera whose z axis is `back`. It looks down -z. */
static rotation facing_away_from(vector back) {
    const double azimuth = atan2(back.y, back.x), from_zenith = atan2(hypot(back.x, back.y), back.z);
    return compose(from_rotation_vector((vector){-from_zenith, 0, 0}),
                   from_rotation_vector((vector){0, 0, -azimuth - M_PI / 2}));
}

static vector draw_normal_vector(corrie_stream *stream, double deviation) {
    const double x = corrie_draw_normal(stream, deviation);
    const double y = corrie_draw_normal(stream, deviation);
    return (vector){x, y, corrie_draw_normal(stream, deviation)};
}

static vector draw_in_cube(corrie_stream *stream, double half_side) {
    const double x = corrie_draw_uniform(stream, -half_side, half_side);
    const double y = corrie_draw_uniform(stream, -half_side, half_side);
    return (vector){x, y, corrie_draw_uniform(stream, -half_side, half_side)};
}

static void store(double *to, vector a) {
    to[0] = a.x;
    to[1] = a.y;
    to[2] = a.z;
}

/* The street's cameras stand half a unit apart. */
static double street_radius(const scene *world) {
    return 0.5 * (double)world->camera_count / (2 * M_PI);
}

/* Evenly on a street. On a plaza they are sorted uniform angles: running sums of exponential gaps. */
static void space_cameras(scene *world) {
    corrie_stream stream = corrie_stream_of(world->seed, SPACING, 0);
    double sum = 0;
    for (int64_t k = 0; k < world->camera_count; k++) {
        world->cameras[k].angle = sum;
        sum += world->is_street ? 1 : -log(corrie_draw_uniform(&stream, 0, 1));
    }
    for (int64_t k = 0; k < world->camera_count; k++)
        world->cameras[k].angle *= 2 * M_PI / sum;
}

/* Completes the true camera, and writes its nine starting values. */
static void make_camera(const scene *world, int64_t index, double *start) {
    camera *const eye = &world->cameras[index];
    corrie_stream stream = corrie_stream_of(world->seed, CAMERA, index);
    vector outward = {cos(eye->angle), sin(eye->angle), 0};
    if (world->is_street) {
        eye->centre = add_scaled(draw_normal_vector(&stream, 0.1), street_radius(world), outward);
        eye->to_camera =
            compose(from_rotation_vector(draw_normal_vector(&stream, 0.1)), facing_away_from(scaled(-1, outward)));
    } else {
        outward.z = corrie_draw_uniform(&stream, -0.2, 0.2);
        eye->centre = scaled(corrie_draw_uniform(&stream, 14, 25), outward);
        eye->to_camera = facing_away_from(outward);
    }
    eye->focal = corrie_draw_uniform(&stream, 700, 1300);
    eye->k1 = corrie_draw_normal(&stream, 1e-2);
    eye->k2 = corrie_draw_normal(&stream, 1e-3);

    const rotation disturbed = compose(from_rotation_vector(draw_normal_vector(&stream, 3e-3)), eye->to_camera);
    store(start, to_rotation_vector(disturbed));
    store(start + 3, scaled(-1, rotate(disturbed, add_scaled(eye->centre, 1, draw_normal_vector(&stream, 0.03)))));
    store(start + 6, (vector){eye->focal * (1 + corrie_draw_normal(&stream, 0.01)), 0, 0});
}

static void add_camera(track *seen, int32_t index) {
    int place = 0;
    while (place < seen->length && seen->cameras[place] < index)
        place++;
    if (place < seen->length && seen->cameras[place] == index)
        return;
    for (int k = seen->length++; k > place; k--)
        seen->cameras[k] = seen->cameras[k - 1];
    seen->cameras[place] = index;
}

/* Lengths follow a Pareto law. On a street the cameras are consecutive; on a plaza, within a quarter turn. */
static void make_track(const scene *world, int64_t point, track *seen) {
    corrie_stream stream = corrie_stream_of(world->seed, TRACK, point);
    const int64_t count = world->camera_count, reach = corrie_max(count / 4 - 1, 1);
    /* Cameras further apart on a short street would have the point behind them. */
    const int longest = world->is_street ? (int)corrie_min(corrie_max(count / 8, 2), LONGEST_TRACK) : LONGEST_TRACK;
    const int length = (int)fmin(2 + 4.2 * (pow(corrie_draw_uniform(&stream, 0, 1), -1 / 2.2) - 1), longest);
    seen->length = 0;
    seen->first = corrie_draw_below(&stream, count);
    add_camera(seen, (int32_t)seen->first);
    for (int k = 1; k < length; k++) {
        int64_t step = k;
        if (!world->is_street) {
            step = corrie_draw_below(&stream, 2 * reach) - reach;
            step += step >= 0;
        }
        add_camera(seen, (int32_t)((seen->first + step + count) % count));
    }
}

/* On a street, a point that many cameras see stands further from it. */
static vector place_point(const scene *world, const track *seen, corrie_stream *stream) {
    if (!world->is_street)
        return draw_in_cube(stream, 5);
    const double angle = 2 * M_PI * ((double)seen->first + seen->length / 2.0) / (double)world->camera_count;
    const double radius = street_radius(world) + corrie_draw_uniform(stream, 5, 15) + 0.4 * seen->length;
    return add_scaled(draw_in_cube(stream, 2), radius, (vector){cos(angle), sin(angle), 0});
}

static void observe(const camera *eye, vector point, corrie_stream *stream, double *pixel) {
    const vector q = rotate(eye->to_camera, add_scaled(point, -1, eye->centre));
    const double u = -q.x / q.z, v = -q.y / q.z, r2 = u * u + v * v;
    const double scale = eye->focal * (1 + r2 * (eye->k1 + r2 * eye->k2));
    pixel[0] = scale * u + 0.5 * corrie_draw_student(stream);
    pixel[1] = scale * v + 0.5 * corrie_draw_student(stream);
}

/* Writes a point and its observations from `row`. */
static void make_point(const scene *world, int64_t index, const track *seen, int64_t row, const corrie_bundle *bundle) {
    corrie_stream stream = corrie_stream_of(world->seed, POINT, index);
    const vector point = place_point(world, seen, &stream);
    store((double *)bundle->points.data + 3 * index, add_scaled(point, 1, draw_normal_vector(&stream, 0.05)));
    for (int k = 0; k < seen->length; k++, row++) {
        ((int32_t *)bundle->observations[0].data)[row] = seen->cameras[k];
        ((int32_t *)bundle->observations[1].data)[row] = (int32_t)index;
        observe(&world->cameras[seen->cameras[k]], point, &stream, (double *)bundle->observations[2].data + 2 * row);
    }
}

/* Makes a block of points whose observations start at `row`, or with no bundle only counts. Returns the next row. */
static int64_t make_block(const scene *world, int64_t block, int64_t row, const corrie_bundle *bundle) {
    const int64_t end = corrie_min((block + 1) * POINTS_PER_BLOCK, world->point_count);
    for (int64_t point = block * POINTS_PER_BLOCK; point < end; point++) {
        track seen;
        make_track(world, point, &seen);
        if (bundle)
            make_point(world, point, &seen, row, bundle);
        row += seen.length;
    }
    return row;
}

/* Counting a huge scene's observations is slow, so memory is first tried for the two that every point has. */
static corrie_status check_room(corrie_context *context, const scene *world) {
    corrie_bundle *least;
    CORRIE_TRY(corrie_bundle_create(context, world->camera_count, world->point_count, 2 * world->point_count, &least));
    corrie_bundle_destroy(least);
    return CORRIE_OK;
}

static corrie_status fill_scene(corrie_arena *scratch, scene *world, corrie_bundle **bundle) {
    corrie_context *const context = scratch->context;
    CORRIE_TRY(check_room(context, world));
    const int64_t blocks = corrie_ceil_div(world->point_count, POINTS_PER_BLOCK);
    int64_t *first_row = corrie_host_zeros(scratch, blocks + 1, sizeof *first_row);
    world->cameras = corrie_host_alloc(scratch, world->camera_count, sizeof(camera));
    CORRIE_TRY(scratch->status);
#pragma omp parallel for num_threads(context->threads)
    for (int64_t block = 0; block < blocks; block++)
        first_row[block + 1] = make_block(world, block, 0, NULL);
    for (int64_t block = 0; block < blocks; block++)
        first_row[block + 1] += first_row[block];

    CORRIE_TRY(corrie_bundle_create(context, world->camera_count, world->point_count, first_row[blocks], bundle));
    space_cameras(world);
    for (int64_t k = 0; k < world->camera_count; k++)
        make_camera(world, k, (double *)(*bundle)->cameras.data + 9 * k);
#pragma omp parallel for num_threads(context->threads)
    for (int64_t block = 0; block < blocks; block++)
        make_block(world, block, first_row[block], *bundle);
    return CORRIE_OK;
}

static corrie_status make_scene(corrie_context *context, scene world, corrie_bundle **bundle) {
    corrie_arena scratch = {.context = context};
    const corrie_status status = fill_scene(&scratch, &world, bundle);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_make_plaza(corrie_context *context, int64_t cameras, uint64_t seed, corrie_bundle **bundle) {
    return make_scene(context, (scene){false, seed, cameras, 560 * cameras, NULL}, bundle);
}

corrie_status corrie_make_street(corrie_context *context, int64_t cameras, uint64_t seed, corrie_bundle **bundle) {
    return make_scene(context, (scene){true, seed, cameras, 90 * cameras, NULL}, bundle);
}
