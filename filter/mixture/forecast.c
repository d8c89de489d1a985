/* What each hypothesis expects of a range. */
#include "filter/mixture/linear.h"

enum { MOST_FORECASTS = 601 };

/* A policy asks about every beacon, so in a large bank the light hypotheses are sampled systematically:
 * one stands for its neighbours each time their weights add up to `quantum`. */
RCAL_INLINE size_t forecast_all(const rcal_bank bank, bool learns, const rcal_reading reading, double quantum,
                                rcal_forecast *forecasts) {
    double owed = quantum / 2;
    size_t count = 0;
    for (size_t k = 0; k < bank.count; k++) {
        const rcal_hypothesis h = rcal_bank_at(&bank, k);
        if (*h.weight < quantum) {
            owed += *h.weight;
            if (owed < quantum)
                continue;
            owed -= quantum;
        }
        rcal_linear_model line;
        rcal_linearise(&bank, h, &reading, learns, &line);
        forecasts[count++] =
            (rcal_forecast){*h.weight > quantum ? *h.weight : quantum, line.value,
                            rcal_linear_project(&bank, h, &line, reading.scratch) + line.variance};
    }
    return count;
}

/* Only a search is large enough to be worth unrolling. */
RCAL_KERNEL static size_t forecast_kernel(const rcal_bank *bank, const rcal_reading *reading,
                                          rcal_forecast *forecasts) {
    const double quantum = bank->count > MOST_FORECASTS ? rcal_bank_mass(bank) / MOST_FORECASTS : 0;
    rcal_motion_model model;
    if (bank->rows == 4 && rcal_motion_has_odometry(bank->model))
        return forecast_all(rcal_bank_unrolled(bank, 2, true, true, &model), false, *reading, quantum,
                            forecasts);
    return forecast_all(*bank, reading->layout, *reading, quantum, forecasts);
}

size_t rcal_bank_forecast(const rcal_bank *bank, const rcal_reading *reading, rcal_forecast *forecasts) {
    return bank->count == 0 ? 0 : forecast_kernel(bank, reading, forecasts);
}
