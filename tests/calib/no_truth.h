/* Simulated runs with no truth, their joint estimate, and how far it is from what was simulated. */
#pragma once

#include "calib/joint/joint.h"
#include "tests/support/simulated.h"

#include <complex.h>

static inline rcal_simulation blind(uint64_t seed) {
    rcal_simulation s = rcal_simulation_defaults();
    s.seed = test_seed(seed);
    s.site_seed = test_seed(seed + 100);
    s.size = 20;
    s.duration = 120;
    s.noise.value[RCAL_SIGMA] = 0.06;
    s.has_truth = false;
    return s;
}

typedef struct {
    rcal_run runs[2];
    rcal_joint *joint;
} fitted;

/* With no model, the search finds one. */
static inline rcal_joint_estimate *estimate(fitted *f, size_t run_count, const char *name) {
    rcal_error error;
    rcal_range_model model;
    assert_ok(
        rcal_joint_create(&(rcal_observation_source){f->runs, run_count, 0, true}, NULL, &f->joint, &error),
        error);
    if (name) {
        assert_ok(rcal_range_model_parse(name, &model, &error), error);
        assert_ok(rcal_joint_estimate_named(&f->joint->log, model, false, &f->joint->leader, &error), error);
    } else {
        assert_ok(rcal_joint_search_run(&f->joint->log, RCAL_ALL_TERMS, NULL, &f->joint->leader, &error),
                  error);
    }
    return f->joint->leader;
}

static inline void leave(fitted *f) {
    rcal_joint_free(f->joint);
    rcal_run_free(&f->runs[0]);
    rcal_run_free(&f->runs[1]);
}

static inline rcal_summary mode_of(const fitted *f, const char *name) {
    size_t count, k = 0;
    rcal_summary *all = rcal_joint_mode(f->joint, &count);
    while (k < count && strcmp(all[k].name, name) != 0)
        k++;
    cr_assert(k < count, "no %s", name);
    const rcal_summary found = all[k];
    free(all);
    return found;
}

/* Within 4.5 sds, and those no wider than `most_sd`. */
static inline void assert_finds(const fitted *f, const char *name, double truth, double most_sd) {
    const rcal_summary found = mode_of(f, name);
    cr_assert(fabs(found.mean - truth) < 4.5 * found.sd && found.sd < most_sd,
              "%s is %g (sd %g), and truly %g", name, found.mean, found.sd, truth);
}

/* The root mean square error of the first run's track, in three dimensions, after a rigid motion if
 * `aligned`. */
static inline double track_error(const fitted *f, const rcal_simulation *simulation, bool aligned) {
    const rcal_simulation exact = rcal_simulation_exact(simulation);
    rcal_run run = test_simulate(&exact);
    double complex ours = 0, theirs = 0, product = 0;
    double squares = 0, count = 0;
    for (const rcal_pose *pose = run.truth + 20; pose < run.truth + run.truth_count - 20; pose += 5) {
        count++;
        const rcal_pose at = rcal_problem_at(f->joint->leader->problem, 0, pose->time, RCAL_KNOWN).pose;
        const double complex a = at.x + I * at.y, b = pose->x + I * pose->y;
        ours += a, theirs += b, product += b * conj(a);
        squares += creal(a * conj(a) + b * conj(b)) + pow(at.z - pose->z, 2);
    }
    rcal_run_free(&run);
    if (!aligned)
        return sqrt((squares - 2 * creal(product)) / count);
    squares -= creal(ours * conj(ours) + theirs * conj(theirs)) / count;
    return sqrt((squares - 2 * cabs(product - theirs * conj(ours) / count)) / count);
}
