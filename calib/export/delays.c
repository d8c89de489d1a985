/* Antenna delays: the one constant for each radio that best stands for its fitted errors. */
#include "calib/export/exporter.h"

enum { LEAST_SQUARES_PASSES = 50 };

/* A register takes one constant, which must also stand for the scale error at the distances that were
 * measured. Each radio gets the share of those distances that least squares gives it, by
 * coordinate descent. */
static void share_distances(const rcal_exporter *e, double *distance) {
    const rcal_observations *rows = e->rows;
    memset(distance, 0, rows->beacon_count * sizeof *distance);
    for (int pass = 0; pass < (rows->is_static ? LEAST_SQUARES_PASSES : 1); pass++) {
        double sum[RCAL_MAX_BEACONS] = {0}, weight[RCAL_MAX_BEACONS] = {0};
        bool paired = false;
        for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
            const bool from = rows->is_static && group->slot[0][RCAL_TAG_OFFSET] >= 0;
            const double size = (double)(group->end - group->begin);
            const double left =
                rcal_sum(group->end - group->begin, rows->column[RCAL_COLUMN_DISTANCE] + group->begin) -
                size * (distance[group->beacon] + (from ? distance[group->reference] : 0));
            for (int end = 0; end < (from ? 2 : 1); end++) {
                sum[end ? group->reference : group->beacon] += left;
                weight[end ? group->reference : group->beacon] += size;
            }
            paired |= from;
        }
        for (size_t j = 0; j < rows->beacon_count; j++)
            distance[j] += weight[j] > 0 ? sum[j] / weight[j] / (paired ? 2 : 1) : 0;
    }
}

void rcal_export_delays(const rcal_exporter *e) {
    double distance[RCAL_MAX_BEACONS], gain;
    share_distances(e, distance);
    const double usual = fmax(e->rows->usual_distance, 1e-9);
    for (size_t k = 0; k < e->posterior->first_noise; k++) {
        if (!is_latest_offset(slot_of(e, k)))
            continue;
        const int j = slot_of(e, k)->beacon;
        const bool paired = strncmp(slot_of(e, k)->name, "delay", 5) == 0;
        for (size_t s = 0; s < e->draws; s++)
            e->scratch[s] = rcal_draws_column(&e->fit->draws, k)[s] +
                            (!rcal_distance_count(e->rows->kind_count) ? -e->common[s]
                             : paired ? bias_at(e, s, usual, &gain) * distance[j] / usual
                                      : bias_at(e, s, distance[j], &gain));
        e->entries[j].delay += rcal_sum(e->draws, e->scratch) / (double)e->draws / e->beacons[j].runs;
        e->entries[j].delay_sd =
            hypot(e->entries[j].delay_sd, sd_of(e->scratch, e->draws) / e->beacons[j].runs);
    }
}
