#include "filter/study/stability/experiments.h"

#include "filter/study/stability/discrete.h"
#include "model/numeric/order.h"

#include <math.h>
#include <stdlib.h>

static const double SLIPS[RCAL_CORRIDOR_SLIPS] = {0.005, 0.02, 0.05, 0.1, 0.2, 0.5};
static const double DOUBT = 1e-6;           /* a nearly certain prior's odds of each other cell */
static const double JUMP_SHARE = 17.0 / 40; /* of the ring */

/* A robot and the two filters that watch it. */
typedef struct {
    const rcal_corridor *model, *world; /* what the filters assume, and what the robot does */
    size_t cell;
    double beliefs[2][RCAL_MAX_CELLS];
    rcal_random random;
    double largest_update_change;
} twins;

/* What the experiments share. */
typedef struct {
    size_t trials;
    uint64_t seed;
    rcal_merging *records; /* one a trial */
    double *column;        /* one a trial */
    double *kernel;
    double largest_update_change;
} laboratory;

typedef void set_up(twins *pair);

static void believe(const twins *pair, double *belief, size_t cell, double doubt) {
    for (size_t i = 0; i < pair->model->cells; i++)
        belief[i] = i == cell ? 0 : log(doubt);
    rcal_discrete_normalise(pair->model->cells, belief);
}

static double hilbert(const twins *pair) {
    return rcal_hilbert_distance(pair->model->cells, pair->beliefs[0], pair->beliefs[1]);
}

static rcal_stair take_step(twins *pair) {
    rcal_stair stair = {.before = hilbert(pair)};
    pair->cell = rcal_corridor_move(pair->world, pair->cell, &pair->random);
    for (int i = 0; i < 2; i++)
        rcal_corridor_predict(pair->model, pair->beliefs[i]);
    stair.predicted = hilbert(pair);
    double likelihood[RCAL_MAX_CELLS];
    rcal_corridor_likelihood(pair->model, rcal_corridor_sense(pair->world, pair->cell, &pair->random),
                             likelihood);
    for (int i = 0; i < 2; i++)
        rcal_discrete_update(pair->model->cells, likelihood, pair->beliefs[i]);
    stair.updated = hilbert(pair);
    pair->largest_update_change = fmax(pair->largest_update_change, fabs(stair.updated - stair.predicted));
    return stair;
}

static void wrong_against_uniform(twins *pair) {
    believe(pair, pair->beliefs[0], rcal_corridor_first_door(pair->model), DOUBT);
    believe(pair, pair->beliefs[1], 0, 1);
}

static void cell_against_image(twins *pair) {
    believe(pair, pair->beliefs[0], 0, DOUBT);
    believe(pair, pair->beliefs[1], rcal_corridor_turn(pair->model), DOUBT);
}

static size_t jump_of(const rcal_corridor *corridor) {
    return (size_t)lround(JUMP_SHARE * (double)corridor->cells);
}

static void kidnapped_against_informed(twins *pair) {
    believe(pair, pair->beliefs[0], 0, DOUBT);
    believe(pair, pair->beliefs[1], 0, DOUBT);
    for (int step = 0; step < RCAL_KIDNAP_STEP; step++)
        take_step(pair);
    pair->cell = (pair->cell + jump_of(pair->model)) % pair->model->cells;
    believe(pair, pair->beliefs[1], pair->cell, DOUBT);
}

static void record_step(const twins *pair, size_t step, rcal_merging *record) {
    const size_t cells = pair->model->cells;
    record->hilbert[step] = hilbert(pair);
    record->variation[step] = rcal_total_variation(cells, pair->beliefs[0], pair->beliefs[1]);
    record->near_mass[step] = 0;
    for (size_t cell = cells + pair->cell - RCAL_NEAR_CELLS; cell <= cells + pair->cell + RCAL_NEAR_CELLS;
         cell++)
        record->near_mass[step] += exp(pair->beliefs[0][cell % cells]);
}

static void take_medians(const laboratory *lab, rcal_merging *medians) {
    double *const outputs[] = {medians->hilbert, medians->variation, medians->near_mass};
    for (size_t measure = 0; measure < RCAL_COUNT(outputs); measure++)
        for (size_t step = 0; step <= RCAL_CORRIDOR_STEPS; step++) {
            for (size_t trial = 0; trial < lab->trials; trial++) {
                const rcal_merging *record = &lab->records[trial];
                const double *const inputs[] = {record->hilbert, record->variation, record->near_mass};
                lab->column[trial] = inputs[measure][step];
            }
            outputs[measure][step] = rcal_median(lab->column, lab->trials);
        }
}

/* Leaves each trial in the laboratory's records. */
static void run_trials(laboratory *lab, const rcal_corridor *model, const rcal_corridor *world, set_up *start,
                       rcal_merging *medians) {
    double largest = lab->largest_update_change;
#pragma omp parallel for reduction(max : largest)
    for (size_t trial = 0; trial < lab->trials; trial++) {
        twins pair = {.model = model, .world = world, .random = rcal_random_seed(lab->seed, trial)};
        start(&pair);
        record_step(&pair, 0, &lab->records[trial]);
        for (size_t step = 1; step <= RCAL_CORRIDOR_STEPS; step++) {
            take_step(&pair);
            record_step(&pair, step, &lab->records[trial]);
        }
        largest = fmax(largest, pair.largest_update_change);
    }
    lab->largest_update_change = largest;
    take_medians(lab, medians);
}

/* The whole fall of the log distance, until rounding hides it, over the steps that took. A mean of
 * each trial's own slope would give the trials that end soonest too much weight. */
static double factor_per_step(const laboratory *lab) {
    double fall = 0, steps = 0;
    for (size_t trial = 0; trial < lab->trials; trial++) {
        const double *distance = lab->records[trial].hilbert;
        size_t last = 1;
        while (last < RCAL_CORRIDOR_STEPS && distance[last + 1] > RCAL_RESOLVED_DISTANCE)
            last++;
        fall += log(distance[last] / distance[0]);
        steps += (double)last;
    }
    return exp(fall / steps);
}

static void measure_forgetting(laboratory *lab, const rcal_corridor *model, const rcal_corridor *world,
                               set_up *start, rcal_forgetting *forgetting) {
    run_trials(lab, model, world, start, &forgetting->merging);
    forgetting->slip = model->slip;
    forgetting->factor = factor_per_step(lab);
    rcal_corridor_kernel(model, lab->kernel);
    forgetting->bound = rcal_birkhoff_bound(model->cells, lab->kernel);
}

static rcal_corridor with_slip(rcal_corridor corridor, double slip) {
    corridor.slip = slip;
    return corridor;
}

static void sweep_slips(laboratory *lab, const rcal_corridor *corridor, rcal_corridor_study *study) {
    measure_forgetting(lab, corridor, corridor, wrong_against_uniform, &study->chosen);
    for (size_t i = 0; i < RCAL_CORRIDOR_SLIPS; i++) {
        const rcal_corridor variant = with_slip(*corridor, SLIPS[i]);
        measure_forgetting(lab, &variant, &variant, wrong_against_uniform, &study->sweep[i]);
    }
}

static void climb_stairs(const rcal_corridor *corridor, uint64_t seed, rcal_stair *stairs) {
    twins pair = {.model = corridor, .world = corridor, .random = rcal_random_seed(seed, 0)};
    wrong_against_uniform(&pair);
    for (size_t step = 0; step < RCAL_STAIRS; step++)
        stairs[step] = take_step(&pair);
}

static void cross_slip_and_symmetry(laboratory *lab, const rcal_corridor *corridor,
                                    rcal_corridor_study *study) {
    const rcal_corridor worlds[] = {rcal_corridor_symmetric(corridor), rcal_corridor_asymmetric(corridor)};
    for (int slips = 0; slips < 2; slips++)
        for (int world = 0; world < 2; world++) {
            const rcal_corridor variant = with_slip(worlds[world], slips ? corridor->slip : 0);
            run_trials(lab, &variant, &variant, cell_against_image, &study->two_by_two[slips][world]);
        }
}

static double merge_step(const rcal_merging *record) {
    for (size_t step = 0; step <= RCAL_CORRIDOR_STEPS; step++)
        if (record->variation[step] < RCAL_MERGED_VARIATION)
            return (double)step;
    return INFINITY;
}

static double found_step(const rcal_merging *record) {
    for (size_t step = 0; step <= RCAL_CORRIDOR_STEPS; step++)
        if (record->near_mass[step] > RCAL_FOUND_MASS)
            return (double)step;
    return INFINITY;
}

/* Ranks, since interpolating towards an infinite step is undefined. */
static rcal_wait wait_for(const laboratory *lab, double (*step_of)(const rcal_merging *)) {
    for (size_t trial = 0; trial < lab->trials; trial++)
        lab->column[trial] = step_of(&lab->records[trial]);
    const double median = rcal_select(lab->column, lab->trials, lab->trials / 2);
    return (rcal_wait){median, rcal_select(lab->column, lab->trials, lab->trials * 9 / 10)};
}

static double found_share_after_merging(const laboratory *lab) {
    double steps = 0, found = 0;
    for (size_t trial = 0; trial < lab->trials; trial++) {
        const rcal_merging *record = &lab->records[trial];
        for (size_t step = (size_t)fmin(merge_step(record), RCAL_CORRIDOR_STEPS + 1);
             step <= RCAL_CORRIDOR_STEPS; step++) {
            steps++;
            found += record->near_mass[step] > RCAL_FOUND_MASS;
        }
    }
    return steps > 0 ? found / steps : NAN;
}

static void kidnap_robot(laboratory *lab, const rcal_corridor *corridor, rcal_corridor_kidnap *kidnap) {
    const rcal_corridor model = rcal_corridor_asymmetric(corridor), world = with_slip(model, 0);
    measure_forgetting(lab, &model, &world, kidnapped_against_informed, &kidnap->after);
    kidnap->jump = jump_of(corridor);
    kidnap->merged = wait_for(lab, merge_step);
    kidnap->found = wait_for(lab, found_step);
    kidnap->found_share = found_share_after_merging(lab);
}

rcal_status rcal_corridor_experiments(const rcal_corridor *corridor, size_t trials, uint64_t seed,
                                      rcal_corridor_study *study, rcal_error *error) {
    rcal_status status = rcal_corridor_validate(corridor, error);
    if (status != RCAL_OK)
        return status;
    if (trials < 1 || trials > RCAL_MAX_CORRIDOR_TRIALS)
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "the trials must be from 1 to %d, not %zu",
                         RCAL_MAX_CORRIDOR_TRIALS, trials);
    laboratory lab = {
        .trials = trials,
        .seed = seed,
        .records = calloc(trials, sizeof *lab.records),
        .column = calloc(trials, sizeof *lab.column),
        .kernel = calloc(corridor->cells * corridor->cells, sizeof *lab.kernel),
    };
    if (lab.records && lab.column && lab.kernel) {
        sweep_slips(&lab, corridor, study);
        climb_stairs(corridor, seed, study->stairs);
        cross_slip_and_symmetry(&lab, corridor, study);
        kidnap_robot(&lab, corridor, &study->kidnap);
        study->largest_update_change = lab.largest_update_change;
    } else {
        status = RCAL_OUT_OF_MEMORY(error);
    }
    free(lab.records);
    free(lab.column);
    free(lab.kernel);
    return status;
}
