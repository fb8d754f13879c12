#include "fit/damping.h"

#include <math.h>

static const double FIRST_DAMPING = 1e-4;
static const double FASTEST_FALL = 1.0 / 3;
static const double LEAST_GAIN = 1e-3, MOST_DAMPING = 1e24;

corrie_damping corrie_damping_start(double rounding) {
    return (corrie_damping){.value = FIRST_DAMPING, .least = 4 * rounding, .growth = 2};
}

bool corrie_damping_update(corrie_damping *damping, const corrie_trial *trial) {
    const double gain = corrie_gain_ratio(trial);
    if (gain > LEAST_GAIN) {
        const double excess = 2 * gain - 1;
        damping->value = fmax(damping->least, damping->value * fmax(FASTEST_FALL, 1 - excess * excess * excess));
        damping->growth = 2;
        return true;
    }
    if (!trial->has_step)
        damping->least = fmin(FIRST_DAMPING, 4 * damping->value);
    damping->value = fmax(damping->least, damping->value * damping->growth);
    damping->growth *= 2;
    return false;
}

bool corrie_damping_is_exhausted(const corrie_damping *damping) {
    return damping->value > MOST_DAMPING;
}
