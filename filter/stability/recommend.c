/* Which settings of a sweep are on the good part of the curve of recovery against accuracy. */
#include "filter/stability/sweep.h"

#include <math.h>

static const double RMSE_ALLOWANCE = 1.05, RECOVERY_ALLOWANCE = 1.5, SPARE_RANGES = 2;

static void mark_good(rcal_setting *settings, size_t count, double range_interval) {
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        fewest = settings[i].unrecovered < fewest ? settings[i].unrecovered : fewest;
    double best_rmse = INFINITY, best_recovery = INFINITY;
    for (size_t i = 0; i < count; i++)
        if (settings[i].unrecovered == fewest)
            best_rmse = fmin(best_rmse, settings[i].rmse);
    for (size_t i = 0; i < count; i++) {
        settings[i].good =
            settings[i].unrecovered == fewest && settings[i].rmse <= RMSE_ALLOWANCE * best_rmse;
        if (settings[i].good)
            best_recovery = fmin(best_recovery, settings[i].recovery);
    }
    for (size_t i = 0; i < count; i++)
        if (settings[i].recovery > RECOVERY_ALLOWANCE * best_recovery + SPARE_RANGES * range_interval)
            settings[i].good = false;
}

/* A log shows only some of the wild ranges that a robot will meet, and less slip is safer against the rest.
 */
static bool is_better(const rcal_setting *a, const rcal_setting *b) {
    if (a->good != b->good)
        return a->good;
    return a->slip != b->slip ? a->slip < b->slip : a->rmse < b->rmse;
}

void rcal_sweep_recommend(rcal_sweep *sweep) {
    const size_t count = sweep->slip_count * sweep->inflation_count;
    mark_good(sweep->settings, count, sweep->range_interval);
    sweep->recommended = sweep->current;
    if (sweep->settings[sweep->current].good)
        return;
    for (size_t i = 0; i < count; i++)
        if (is_better(&sweep->settings[i], &sweep->settings[sweep->recommended]))
            sweep->recommended = i;
}
