/* Finds where the sensors of a network are, from noisy distances between neighbours. The sensors on the edge have been
 * surveyed, and are held fixed. Each radio also overstates distances by an unknown bias of its own. */
#include <math.h>
#include <stdio.h>

#include <corrie/corrie.h>

static const char model_text[] = "variable position: real[2]\n"
                                 "variable bias: real\n"
                                 "\n"
                                 "residual range(from: position, to: position, radio: bias, measured: real) {\n"
                                 "    gap = to - from\n"
                                 "    return sqrt(dot(gap, gap)) + radio - measured\n"
                                 "}\n";

enum {
    SIDE = 12,
    SENSORS = SIDE * SIDE,
    MAX_RANGES = 8 * SENSORS
};

typedef struct network {
    double true_position[SENSORS][2], position[SENSORS][2], bias[SENSORS];
    uint8_t is_surveyed[SENSORS];
    int32_t from[MAX_RANGES], to[MAX_RANGES];
    double measured[MAX_RANGES];
    int ranges;
} network;

/* Uniform between -size and size. */
static double noise(double size) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return size * ((double)(state >> 11) * 0x1p-52 - 1);
}

static double distance(const double *a, const double *b) {
    return hypot(a[0] - b[0], a[1] - b[1]);
}

/* Sensors stand up to 2 m from the nodes of a 10 m grid, which are the first guess. Ranges are good to 1 cm. */
static void simulate(network *n) {
    double node[SENSORS][2];
    for (int i = 0; i < SENSORS; i++) {
        const int cell[2] = {i % SIDE, i / SIDE};
        n->is_surveyed[i] = cell[0] % (SIDE - 1) == 0 || cell[1] % (SIDE - 1) == 0;
        for (int k = 0; k < 2; k++) {
            node[i][k] = 10.0 * cell[k];
            n->true_position[i][k] = node[i][k] + noise(2);
            n->position[i][k] = n->is_surveyed[i] ? n->true_position[i][k] : node[i][k];
        }
    }
    for (int i = 0; i < SENSORS; i++) {
        const double bias = noise(0.5);
        for (int j = 0; j < SENSORS; j++) {
            if (j == i || distance(node[i], node[j]) > 15)
                continue;
            n->from[n->ranges] = i;
            n->to[n->ranges] = j;
            n->measured[n->ranges++] = distance(n->true_position[i], n->true_position[j]) + bias + noise(0.01);
        }
    }
}

static corrie_status locate(corrie_problem *problem, network *n, corrie_fit_report *report) {
    const corrie_array position = corrie_host_array(n->position, CORRIE_FLOAT64, SENSORS, 2);
    const corrie_array bias = corrie_host_array(n->bias, CORRIE_FLOAT64, SENSORS, 1);
    const corrie_array is_surveyed = corrie_host_array(n->is_surveyed, CORRIE_UINT8, SENSORS, 1);
    /* One array for each argument of "range". The bias is that of the sensor which measures. */
    const corrie_array from = corrie_host_array(n->from, CORRIE_INT32, n->ranges, 1);
    const corrie_array ranges[] = {from, corrie_host_array(n->to, CORRIE_INT32, n->ranges, 1), from,
                                   corrie_host_array(n->measured, CORRIE_FLOAT64, n->ranges, 1)};

    corrie_status status = corrie_problem_set_variables(problem, "position", &position);
    if (status == CORRIE_OK)
        status = corrie_problem_set_variables(problem, "bias", &bias);
    if (status == CORRIE_OK)
        status = corrie_problem_set_fixed(problem, "position", &is_surveyed);
    if (status == CORRIE_OK)
        status = corrie_problem_set_residuals(problem, "range", ranges, 4, 0);
    if (status == CORRIE_OK)
        status = corrie_fit(problem, NULL, report);
    if (status == CORRIE_OK)
        status = corrie_problem_get_variables(problem, "position", &position);
    return status;
}

static double worst_error(const network *n) {
    double worst = 0;
    for (int i = 0; i < SENSORS; i++)
        worst = fmax(worst, distance(n->position[i], n->true_position[i]));
    return worst;
}

int main(void) {
    static network n;
    simulate(&n);
    const double error_before = worst_error(&n);

    corrie_context *context = NULL;
    corrie_model *model = NULL;
    corrie_problem *problem = NULL;
    corrie_fit_report report = {.size = sizeof report};
    corrie_status status = corrie_context_create(NULL, &context); /* the GPU, if there is one */
    if (status == CORRIE_OK)
        status = corrie_model_create(context, model_text, "sensors", &model);
    if (status == CORRIE_OK)
        status = corrie_problem_create(context, model, CORRIE_DOUBLE, &problem);
    if (status == CORRIE_OK)
        status = locate(problem, &n, &report);

    if (status == CORRIE_OK)
        printf("In %d steps, the cost fell from %.4g to %.4g, and the worst error from %.3f m to %.3f m.\n",
               (int)report.iterations, report.initial_cost, report.final_cost, error_before, worst_error(&n));
    else
        fprintf(stderr, "%s: %s\n", corrie_status_name(status), corrie_context_message(context));

    corrie_problem_destroy(problem);
    corrie_model_destroy(model);
    corrie_context_destroy(context);
    return status == CORRIE_OK && worst_error(&n) < 0.03 ? 0 : 1;
}
