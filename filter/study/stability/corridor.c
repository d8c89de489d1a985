#include "filter/study/stability/corridor.h"

#include <math.h>
#include <string.h>

rcal_corridor rcal_corridor_defaults(size_t cells) {
    rcal_corridor corridor = {.cells = cells, .slip = 0.05, .sensor_error = 0.1};
    const size_t first = 3 * cells / 40, second = 10 * cells / 40;
    corridor.door[first] = corridor.door[first + cells / 2] = true;
    corridor.door[second] = corridor.door[second + cells / 2] = true;
    return corridor;
}

size_t rcal_corridor_first_door(const rcal_corridor *corridor) {
    for (size_t cell = 0; cell < corridor->cells; cell++)
        if (corridor->door[cell])
            return cell;
    return 0;
}

size_t rcal_corridor_turn(const rcal_corridor *corridor) {
    size_t parts = 2;
    while (corridor->cells % parts != 0)
        parts++;
    return corridor->cells / parts;
}

rcal_corridor rcal_corridor_symmetric(const rcal_corridor *corridor) {
    rcal_corridor symmetric = *corridor;
    const size_t turn = rcal_corridor_turn(corridor);
    for (size_t cell = 0; cell < corridor->cells; cell++)
        for (size_t image = cell % turn; corridor->door[cell] && image < corridor->cells; image += turn)
            symmetric.door[image] = true;
    return symmetric;
}

rcal_corridor rcal_corridor_asymmetric(const rcal_corridor *corridor) {
    rcal_corridor asymmetric = *corridor;
    const rcal_corridor symmetric = rcal_corridor_symmetric(corridor);
    if (memcmp(symmetric.door, corridor->door, corridor->cells * sizeof(bool)) == 0) {
        size_t cell = rcal_corridor_first_door(corridor) + 2;
        cell -= cell >= corridor->cells ? corridor->cells : 0;
        asymmetric.door[cell] = !asymmetric.door[cell];
    }
    return asymmetric;
}

size_t rcal_corridor_move(const rcal_corridor *corridor, size_t cell, rcal_random *random) {
    if (rcal_random_uniform(random) < corridor->slip)
        return rcal_random_index(random, corridor->cells);
    return (cell + 1) % corridor->cells;
}

bool rcal_corridor_sense(const rcal_corridor *corridor, size_t cell, rcal_random *random) {
    return corridor->door[cell] != (rcal_random_uniform(random) < corridor->sensor_error);
}

/* Two rows of the kernel are D = 2 log(1 + cells (1 - slip) / slip) apart, and this is tanh(D / 4). */
double rcal_corridor_bound(const rcal_corridor *corridor) {
    const double ahead = (double)corridor->cells * (1 - corridor->slip);
    return ahead / (ahead + 2 * corridor->slip);
}

void rcal_corridor_likelihood(const rcal_corridor *corridor, bool saw_door, double *likelihood) {
    const double right = log1p(-corridor->sensor_error), wrong = log(corridor->sensor_error);
    for (size_t cell = 0; cell < corridor->cells; cell++)
        likelihood[cell] = corridor->door[cell] == saw_door ? right : wrong;
}

void rcal_corridor_predict(const rcal_corridor *corridor, double *belief) {
    const double last = belief[corridor->cells - 1];
    memmove(belief + 1, belief, (corridor->cells - 1) * sizeof *belief);
    belief[0] = last;
    if (corridor->slip == 0)
        return;
    /* The slip puts a floor under each cell, so what underflows here is far below its last digit. */
    const double uniform = corridor->slip / (double)corridor->cells;
    for (size_t cell = 0; cell < corridor->cells; cell++)
        belief[cell] = log(uniform + (1 - corridor->slip) * exp(belief[cell]));
}

bool rcal_discrete_update(size_t cells, const double *likelihood, double *belief) {
    double top = -INFINITY, sum = 0;
    for (size_t i = 0; i < cells; i++)
        top = belief[i] + likelihood[i] > top ? belief[i] + likelihood[i] : top;
    if (!isfinite(top))
        return false;
    for (size_t i = 0; i < cells; i++)
        sum += exp(belief[i] + likelihood[i] - top);
    const double total = top + log(sum);
    for (size_t i = 0; i < cells; i++)
        belief[i] = belief[i] + likelihood[i] - total;
    return true;
}

double rcal_hilbert_distance(size_t cells, const double *p, const double *q) {
    double highest = -INFINITY, lowest = INFINITY;
    for (size_t i = 0; i < cells; i++) {
        /* A cell that both rule out gives NaN, which fails both comparisons and so does not count. */
        const double log_ratio = p[i] - q[i];
        highest = log_ratio > highest ? log_ratio : highest;
        lowest = log_ratio < lowest ? log_ratio : lowest;
    }
    return isinf(highest) || isinf(lowest) ? INFINITY : highest - lowest;
}

double rcal_total_variation(size_t cells, const double *p, const double *q) {
    double sum = 0;
    for (size_t i = 0; i < cells; i++)
        if (p[i] != q[i])
            sum -= exp(fmax(p[i], q[i])) * expm1(-fabs(p[i] - q[i]));
    return sum / 2;
}
