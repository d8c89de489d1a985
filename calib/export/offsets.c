/* The offsets that a filter should expect on another run, and how sure it may be of them. */
#include "calib/export/exporter.h"
#include "model/numeric/scratch.h"

enum { PROBING_DRAWS = 200, PROBED_ROWS = 24 };

/* Without a truth the scale and the offset that all beacons share are far less sure than what tells one
 * beacon from another. The filter has a state for each, so they are taken out of a draw's errors. Returns the
 * shared offset's. */
static double remove_shared(const rcal_exporter *e, const rcal_observations *rows, const double *point,
                            double *error) {
    const double kappa = point[RCAL_KAPPA] - e->fit->mean[RCAL_KAPPA],
                 *truth = rows->column[RCAL_COLUMN_TRUE];
    const bool ranges = rcal_distance_count(rows->kind_count) == rows->count;
    for (size_t i = 0; i < rows->count; i++)
        error[i] += kappa * (truth[i] - (ranges ? e->calibration->pivot_distance : 0));
    const double shared = ranges ? rcal_sum(rows->count, error) / (double)rows->count : 0;
    for (size_t i = 0; i < rows->count; i++)
        error[i] -= shared;
    return shared;
}

/* A beacon's offset and fitted position are each far less sure than the ranges that they predict together. */
static rcal_status probe_predictions(rcal_exporter *e, rcal_error *error) {
    RCAL_AUTO(rcal_observations) rows = {0};
    RCAL_TRY(rcal_observations_thin(e->rows, PROBED_ROWS * e->rows->group_count, 1, &rows, error));
    RCAL_SCRATCH(double, usual, 3 * rows.count, error);
    double point[RCAL_MAX_SLOTS];
    double *residual = usual + rows.count, *squares = residual + rows.count;
    const rcal_range_model model = e->posterior->model;
    rcal_range_evaluate(&(rcal_range_state){&rows, model, e->fit->mean}, 0, rows.count,
                        &(rcal_range_pointwise){.residual = usual});
    for (size_t s = 0; s < PROBING_DRAWS; s++) {
        rcal_range_fit_point(e->fit, s * e->draws / PROBING_DRAWS, point);
        rcal_range_evaluate(&(rcal_range_state){&rows, model, point}, 0, rows.count,
                            &(rcal_range_pointwise){.residual = residual});
        for (size_t i = 0; i < rows.count; i++)
            residual[i] -= usual[i];
        if (e->result->details->joint)
            e->shared_variance += pow(remove_shared(e, &rows, point, residual), 2) / PROBING_DRAWS;
        for (size_t i = 0; i < rows.count; i++)
            squares[i] += residual[i] * residual[i] / PROBING_DRAWS;
    }
    for (size_t k = 0; k < rows.slot_count; k++)
        point[k] = rows.slots[k].term == RCAL_TERM_SURVEY ? 0 : e->fit->mean[k];
    rcal_range_evaluate(&(rcal_range_state){&rows, model, point}, 0, rows.count,
                        &(rcal_range_pointwise){.residual = residual});
    for (const rcal_group *group = rows.groups; group < rows.groups + rows.group_count; group++) {
        const int ends[] = {group->slot[0][RCAL_BETA],
                            rows.is_static ? group->slot[0][RCAL_TAG_OFFSET] : group->slot[1][RCAL_BETA]};
        for (size_t p = 0; p < RCAL_COUNT(ends); p++) {
            if (ends[p] < 0 || rows.slots[ends[p]].superseded)
                continue;
            rcal_beacon_evidence *beacon = &e->beacons[rows.slots[ends[p]].beacon];
            for (size_t i = group->begin; i < group->end; i++) {
                beacon->variance += (squares[i] / (ends[1] < 0 ? 1 : 2) - beacon->variance) / ++beacon->rows;
                beacon->moved += ((p ? -1 : 1) * (residual[i] - usual[i]) - beacon->moved) / beacon->rows;
            }
        }
    }
    return RCAL_OK;
}

/* Variances from run to run: of an offset, and of the part that the run's other beacons do not share. */
typedef struct {
    double whole, own;
    bool measured;
} drift;

/* Two-way analysis of variance on the offsets, less what their own errors explain. */
static drift measure_drift(const rcal_exporter *e) {
    double whole = 0, shared = 0, noise = 0, freedom = 0, run_sum[RCAL_MAX_RUNS] = {0},
           run_size[RCAL_MAX_RUNS] = {0};
    for (size_t k = 0; k < e->rows->slot_count; k++) {
        const rcal_slot *slot = &e->rows->slots[k];
        if (!is_latest_offset(slot) || e->beacons[slot->beacon].runs < 2)
            continue;
        const rcal_beacon_evidence *beacon = &e->beacons[slot->beacon];
        const double gap = e->fit->mean[k] - e->entries[slot->beacon].offset, share = 1 - 1 / beacon->runs;
        whole += gap * gap;
        noise += share * beacon->variance;
        freedom += share;
        run_sum[slot->run] += gap;
        run_size[slot->run]++;
    }
    if (freedom == 0)
        return (drift){0};
    for (size_t run = 0; run < e->rows->source.run_count; run++)
        shared += run_size[run] > 0 ? run_sum[run] * run_sum[run] / run_size[run] : 0;
    const double own_freedom = fmax(1, freedom - (double)e->rows->source.run_count + 1);
    return (drift){fmax(0, whole - noise) / freedom,
                   fmax(0, (whole - shared) / own_freedom - noise / freedom), true};
}

/* Errors that wander in time within a run also differ between runs, by at least half their sd. */
static drift expect_drift(const rcal_exporter *e) {
    const bool wanders = e->posterior->model.terms & RCAL_TERM_TIMED || e->rows->is_static;
    const double lasting = wanders ? e->fit->mean[RCAL_CORRELATED_SIGMA] : 0,
                 least = 0.25 * lasting * lasting;
    const drift seen = measure_drift(e);
    return (drift){fmax(seen.whole, least), seen.measured ? seen.own : least, seen.measured};
}

/* Errors that are correlated over several scales have slower ones than the filter's multipath, which it can
 * only take for a change of the offsets. Between real runs that is about half their sd. Returns
 * its variance. */
static double slowest_errors(const rcal_exporter *e) {
    const rcal_calibration *c = e->calibration;
    const double sd = rcal_noise_sigma_at(&c->noise, c->pivot_distance);
    return e->posterior->model.inflation > 0 ? 0.25 * c->correlation.share * sd * sd : 0;
}

/* The sd of what all offsets may creep together: anything up to as far again. */
static double expect_creep(const rcal_exporter *e) {
    double crept = 0;
    for (const rcal_group *group = e->rows->groups;
         !e->rows->is_static && group < e->rows->groups + e->rows->group_count; group++)
        crept = fmax(crept, fabs(e->fit->mean[group->slot[0][RCAL_CREEP]] *
                                 (group->last_time - e->rows->column[RCAL_COLUMN_TIME][group->begin])));
    return crept / sqrt(3);
}

/* The variance of a beacon's mean range at the pivot, wherever it stands. Differences fix only its offset
 * from the rest. */
static double variance_elsewhere(const rcal_exporter *e, size_t beacon) {
    memset(e->scratch, 0, e->draws * sizeof *e->scratch);
    for (size_t k = 0; k < e->posterior->first_noise; k++)
        for (size_t s = 0;
             is_latest_offset(slot_of(e, k)) && slot_of(e, k)->beacon == (int)beacon && s < e->draws; s++)
            e->scratch[s] += rcal_draws_column(&e->fit->draws, k)[s] / e->beacons[beacon].runs;
    for (size_t s = 0; s < e->draws; s++) {
        double gain;
        e->scratch[s] += rcal_distance_count(e->rows->kind_count)
                             ? bias_at(e, s, e->calibration->pivot_distance, &gain)
                             : -e->common[s];
    }
    return pow(sd_of(e->scratch, e->draws), 2);
}

/* Each offset moves towards the beacons' mean by the share of their scatter that drift explains. One run
 * cannot tell a lasting difference from a passing one, so it gives up at most half. */
static void shrink_offsets(const rcal_exporter *e) {
    rcal_calibration *c = e->calibration;
    const double n = (double)c->beacon_count, noise = e->result->details->dependence.robust_sd;
    const drift expected = expect_drift(e);
    const double slowest = expected.measured ? 0 : slowest_errors(e), common = c->correlation.common;
    double mean = 0, squares = 0, passing = 0;
    for (size_t j = 0; j < c->beacon_count; j++) {
        mean += e->entries[j].offset / n;
        passing += (e->beacons[j].variance + expected.own) / e->beacons[j].runs / n;
    }
    for (size_t j = 0; j < c->beacon_count; j++)
        squares += (e->entries[j].offset - mean) * (e->entries[j].offset - mean);
    const double lasting = fmax(squares / fmax(n - 1, 1) - passing, expected.measured ? 0 : passing);
    for (size_t j = 0; j < c->beacon_count; j++) {
        const rcal_beacon_evidence *beacon = &e->beacons[j];
        rcal_beacon_calibration *entry = &e->entries[j];
        /* An estimate with its track has pooled the offsets already. */
        const double variance = beacon->variance / beacon->runs;
        const double own = (e->result->details->joint ? 0 : variance) + expected.own / beacon->runs;
        entry->offset = mean + (lasting + own > 0 ? lasting / (lasting + own) : 1) * (entry->offset - mean);
        entry->offset_sd = sqrt(variance + expected.whole * (1 + 1 / beacon->runs) + (1 - common) * slowest);
        /* A move along the line of sight may be the antenna's pattern and not the survey, and the offset took
         * up the rest. */
        entry->offset_sd_elsewhere =
            hypot(sqrt(fmax(0, variance_elsewhere(e, j) - variance - e->shared_variance)), beacon->moved);
        c->unseen.offset_sd = fmax(c->unseen.offset_sd, hypot(entry->offset_sd, entry->offset_sd_elsewhere));
    }
    /* One more beacon is imagined, as far off as the noise or the usual spread, so that a few alike do not
     * claim too much. */
    const double imagined = fmax(noise, rcal_parameter_at(RCAL_OFFSET_SPREAD)->prior.a / 2);
    c->unseen.offset = mean;
    c->unseen.offset_sd = hypot(c->unseen.offset_sd, sqrt((squares + imagined * imagined) / n * (1 + 1 / n)));
    c->offset_drift = sqrt(expected.whole);
    /* Differences say nothing of the offset that all ranges would share. */
    const double unmeasured = rcal_distance_count(e->rows->kind_count) ? 0 : sd_of(e->common, e->draws);
    /* What the beacons' errors share does not average out over them. The calibration's run had one value of
     * it, and the next has another. */
    c->mean.tag_offset_sd = hypot(hypot(sqrt(2) * e->result->details->dependence.shared_sd, expect_creep(e)),
                                  sqrt(e->shared_variance + common * slowest + unmeasured * unmeasured));
}

rcal_status rcal_export_offsets(rcal_exporter *e, rcal_error *error) {
    RCAL_TRY(probe_predictions(e, error));
    shrink_offsets(e);
    return RCAL_OK;
}
