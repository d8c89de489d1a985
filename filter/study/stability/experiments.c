#include "filter/study/stability/experiments.h"

#include "model/numeric/order.h"
#include "model/numeric/scratch.h"

#include <math.h>

static const double SLIPS[RCAL_CORRIDOR_SLIPS] = {0.005, 0.02, 0.05, 0.1, 0.2, 0.5};
static const double OTHER_ODDS = 1e-6;      /* a nearly certain prior's odds of each other cell */
static const double JUMP_SHARE = 17.0 / 40; /* of the ring */

/* A robot and the two filters that watch it. */
typedef struct {
    const rcal_corridor *model, *world; /* what the filters assume, and what the robot does */
    size_t cell;
    double beliefs[2][RCAL_MAX_CELLS];
    rcal_random random;
    double largest_update_change;
} filter_pair;

/* What the experiments share. */
typedef struct {
    size_t trials;
    uint64_t seed;
    rcal_merging *records; /* one a trial */
    double *column;        /* one a trial */
    double largest_update_change;
} workspace;

typedef void set_up(filter_pair *pair);

/* Each other cell has these odds against the one. */
static void believe(const filter_pair *pair, double *belief, size_t cell, double odds) {
    const double total = log1p(odds * (double)(pair->model->cells - 1));
    for (size_t i = 0; i < pair->model->cells; i++)
        belief[i] = (i == cell ? 0 : log(odds)) - total;
}

static double hilbert(const filter_pair *pair) {
    return rcal_hilbert_distance(pair->model->cells, pair->beliefs[0], pair->beliefs[1]);
}

static rcal_stair take_step(filter_pair *pair) {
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

static void wrong_against_uniform(filter_pair *pair) {
    believe(pair, pair->beliefs[0], rcal_corridor_first_door(pair->model), OTHER_ODDS);
    believe(pair, pair->beliefs[1], 0, 1);
}

static void cell_against_image(filter_pair *pair) {
    believe(pair, pair->beliefs[0], 0, OTHER_ODDS);
    believe(pair, pair->beliefs[1], rcal_corridor_turn(pair->model), OTHER_ODDS);
}

static size_t jump_of(const rcal_corridor *corridor) {
    return (size_t)lround(JUMP_SHARE * (double)corridor->cells);
}

static void kidnapped_against_informed(filter_pair *pair) {
    believe(pair, pair->beliefs[0], 0, OTHER_ODDS);
    believe(pair, pair->beliefs[1], 0, OTHER_ODDS);
    for (int step = 0; step < RCAL_KIDNAP_STEP; step++)
        take_step(pair);
    pair->cell = (pair->cell + jump_of(pair->model)) % pair->model->cells;
    believe(pair, pair->beliefs[1], pair->cell, OTHER_ODDS);
}

static void record_step(const filter_pair *pair, size_t step, rcal_merging *record) {
    const size_t cells = pair->model->cells;
    record->hilbert[step] = hilbert(pair);
    record->variation[step] = rcal_total_variation(cells, pair->beliefs[0], pair->beliefs[1]);
    record->near_mass[step] = 0;
    for (size_t cell = cells + pair->cell - RCAL_NEAR_CELLS; cell <= cells + pair->cell + RCAL_NEAR_CELLS;
         cell++)
        record->near_mass[step] += exp(pair->beliefs[0][cell % cells]);
}

static void take_medians(const workspace *work, rcal_merging *medians) {
    double *const outputs[] = {medians->hilbert, medians->variation, medians->near_mass};
    for (size_t measure = 0; measure < RCAL_COUNT(outputs); measure++)
        for (size_t step = 0; step <= RCAL_CORRIDOR_STEPS; step++) {
            for (size_t trial = 0; trial < work->trials; trial++) {
                const rcal_merging *record = &work->records[trial];
                const double *const inputs[] = {record->hilbert, record->variation, record->near_mass};
                work->column[trial] = inputs[measure][step];
            }
            outputs[measure][step] = rcal_median(work->column, work->trials);
        }
}

/* Leaves each trial in the workspace's records. */
static void run_trials(workspace *work, const rcal_corridor *model, const rcal_corridor *world, set_up *start,
                       rcal_merging *medians) {
    double largest = work->largest_update_change;
#pragma omp parallel for reduction(max : largest)
    for (size_t trial = 0; trial < work->trials; trial++) {
        filter_pair pair = {.model = model, .world = world, .random = rcal_random_seed(work->seed, trial)};
        start(&pair);
        record_step(&pair, 0, &work->records[trial]);
        for (size_t step = 1; step <= RCAL_CORRIDOR_STEPS; step++) {
            take_step(&pair);
            record_step(&pair, step, &work->records[trial]);
        }
        largest = fmax(largest, pair.largest_update_change);
    }
    work->largest_update_change = largest;
    take_medians(work, medians);
}

/* The whole fall of the log distance, until rounding hides it, over the steps that took. A mean of
 * each trial's own slope would give the trials that end soonest too much weight. */
static double factor_per_step(const workspace *work) {
    double fall = 0, steps = 0;
    for (size_t trial = 0; trial < work->trials; trial++) {
        const double *distance = work->records[trial].hilbert;
        size_t last = 1;
        while (last < RCAL_CORRIDOR_STEPS && distance[last + 1] > RCAL_RESOLVED_DISTANCE)
            last++;
        fall += log(distance[last] / distance[0]);
        steps += (double)last;
    }
    return exp(fall / steps);
}

static void measure_forgetting(workspace *work, const rcal_corridor *model, const rcal_corridor *world,
                               set_up *start, rcal_forgetting *forgetting) {
    run_trials(work, model, world, start, &forgetting->merging);
    forgetting->slip = model->slip;
    forgetting->factor = factor_per_step(work);
    forgetting->bound = rcal_corridor_bound(model);
}

static rcal_corridor with_slip(rcal_corridor corridor, double slip) {
    corridor.slip = slip;
    return corridor;
}

static void sweep_slips(workspace *work, const rcal_corridor *corridor, rcal_corridor_study *study) {
    measure_forgetting(work, corridor, corridor, wrong_against_uniform, &study->chosen);
    for (size_t i = 0; i < RCAL_CORRIDOR_SLIPS; i++) {
        const rcal_corridor variant = with_slip(*corridor, SLIPS[i]);
        measure_forgetting(work, &variant, &variant, wrong_against_uniform, &study->sweep[i]);
    }
}

static void climb_stairs(const rcal_corridor *corridor, uint64_t seed, rcal_stair *stairs) {
    filter_pair pair = {.model = corridor, .world = corridor, .random = rcal_random_seed(seed, 0)};
    wrong_against_uniform(&pair);
    for (size_t step = 0; step < RCAL_STAIRS; step++)
        stairs[step] = take_step(&pair);
}

static void cross_slip_and_symmetry(workspace *work, const rcal_corridor *corridor,
                                    rcal_corridor_study *study) {
    const rcal_corridor worlds[] = {rcal_corridor_symmetric(corridor), rcal_corridor_asymmetric(corridor)};
    for (int slips = 0; slips < 2; slips++)
        for (int world = 0; world < 2; world++) {
            const rcal_corridor variant = with_slip(worlds[world], slips ? corridor->slip : 0);
            run_trials(work, &variant, &variant, cell_against_image, &study->two_by_two[slips][world]);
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
static rcal_wait wait_for(const workspace *work, double (*step_of)(const rcal_merging *)) {
    for (size_t trial = 0; trial < work->trials; trial++)
        work->column[trial] = step_of(&work->records[trial]);
    const double median = rcal_select(work->column, work->trials, work->trials / 2);
    return (rcal_wait){median, rcal_select(work->column, work->trials, work->trials * 9 / 10)};
}

static double found_share_after_merging(const workspace *work) {
    double steps = 0, found = 0;
    for (size_t trial = 0; trial < work->trials; trial++) {
        const rcal_merging *record = &work->records[trial];
        for (size_t step = (size_t)fmin(merge_step(record), RCAL_CORRIDOR_STEPS + 1);
             step <= RCAL_CORRIDOR_STEPS; step++) {
            steps++;
            found += record->near_mass[step] > RCAL_FOUND_MASS;
        }
    }
    return steps > 0 ? found / steps : NAN;
}

static void kidnap_robot(workspace *work, const rcal_corridor *corridor, rcal_corridor_kidnap *kidnap) {
    const rcal_corridor model = rcal_corridor_asymmetric(corridor), world = with_slip(model, 0);
    measure_forgetting(work, &model, &world, kidnapped_against_informed, &kidnap->after);
    kidnap->jump = jump_of(corridor);
    kidnap->merged = wait_for(work, merge_step);
    kidnap->found = wait_for(work, found_step);
    kidnap->found_share = found_share_after_merging(work);
}

rcal_status rcal_corridor_experiments(const rcal_corridor *corridor, size_t trials, uint64_t seed,
                                      rcal_corridor_study *study, rcal_error *error) {
    RCAL_SCRATCH(rcal_merging, records, trials, error);
    RCAL_SCRATCH(double, column, trials, error);
    workspace work = {.trials = trials, .seed = seed, .records = records, .column = column};
    sweep_slips(&work, corridor, study);
    climb_stairs(corridor, seed, study->stairs);
    cross_slip_and_symmetry(&work, corridor, study);
    kidnap_robot(&work, corridor, &study->kidnap);
    study->largest_update_change = work.largest_update_change;
    return RCAL_OK;
}
