/* Which settings of a sweep are on the good part of the curve of recovery against accuracy. */
#include "filter/study/stability/sweep.h"

#include <math.h>
#include <stdlib.h>

typedef enum { STAYED_LOST, OVERCONFIDENCE, RMSE, WILD_RMSE, RECOVERY, CRITERIA } criterion;

/* Less is better. A setting passes when its cost is at most `ratio` times the best one plus `slack`. */
typedef struct {
    double cost, ratio, slack;
} grade;

static grade grade_of(const rcal_sweep *sweep, const rcal_setting *setting, criterion which) {
    const double wanted_coverage = fmin(RCAL_HONEST_COVERAGE, sweep->settings[sweep->current].coverage);
    const grade grades[CRITERIA] = {
        [STAYED_LOST] = {(double)setting->unrecovered, 1, 0},
        [OVERCONFIDENCE] = {fmax(wanted_coverage - setting->coverage, 0), 1, 0.02},
        [RMSE] = {setting->rmse, 1.1, 0},
        [WILD_RMSE] = {setting->wild_rmse, 2, 0},
        [RECOVERY] = {setting->recovery, 2, 2 * sweep->range_interval},
    };
    return grades[which];
}

static void narrow(rcal_sweep *sweep, size_t count, criterion which) {
    double best = INFINITY;
    for (size_t i = 0; i < count; i++)
        if (sweep->settings[i].good)
            best = fmin(best, grade_of(sweep, &sweep->settings[i], which).cost);
    for (size_t i = 0; i < count; i++) {
        const grade mark = grade_of(sweep, &sweep->settings[i], which);
        if (mark.cost > mark.ratio * best + mark.slack)
            sweep->settings[i].good = false;
    }
}

/* The smallest change of inflation, then of slip, counted in steps of the sweep. */
static size_t change_to(const rcal_sweep *sweep, size_t index) {
    const int columns = (int)sweep->inflation_count, from = (int)sweep->current, to = (int)index;
    return (size_t)abs(to % columns - from % columns) * sweep->slip_count +
           (size_t)abs(to / columns - from / columns);
}

void rcal_sweep_recommend(rcal_sweep *sweep) {
    const size_t count = sweep->slip_count * sweep->inflation_count;
    for (size_t i = 0; i < count; i++)
        sweep->settings[i].good = true;
    for (criterion which = 0; which < CRITERIA; which++)
        narrow(sweep, count, which);
    size_t least_change = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        if (sweep->settings[i].good && change_to(sweep, i) < least_change) {
            least_change = change_to(sweep, i);
            sweep->recommended = i;
        }
}
