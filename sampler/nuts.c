/* Multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017), with Stan's three U-turn checks a merge.
 * The tree is built without recursion: each step stores its momentum and the running sum of momenta, so
 * that any span's sum is a difference, and a subtree's point is picked as its steps go by. */
#include "sampler/nuts.h"

#include <math.h>
#include <stdlib.h>

/* In nats of energy, as in Stan. */
static const double DIVERGENCE = 1000;
enum { POINT_VECTORS = 3, POINTS = 4 };

typedef enum { GROWN, TURNED, DIVERGED } growth;

typedef struct {
    double step_size, initial_energy;
    long ends[2];          /* the times of the earliest and the latest step; the start is time 0 */
    double weight;         /* the sum of exp(initial energy - energy) over the merged steps */
    double subtree_weight; /* the same over the half being built */
    double acceptance;
    int leapfrogs;
} trajectory;

bool rcal_nuts_create(rcal_nuts *nuts, const rcal_density *density, int max_depth, rcal_random random) {
    *nuts = (rcal_nuts){.density = density, .max_depth = max_depth, .random = random};
    const size_t groups = groups_for(density->dimension);
    nuts->block = calloc((POINTS * POINT_VECTORS + 1) * groups, sizeof(lanes));
    /* Written before it is read, so the pages that short trajectories never reach cost nothing. */
    nuts->history = malloc((groups << (max_depth + 1)) * sizeof(lanes));
    if (!nuts->block || !nuts->history)
        return false;
    rcal_point *const points[POINTS] = {&nuts->current, &nuts->ends[0], &nuts->ends[1], &nuts->candidate};
    lanes *next = nuts->block;
    for (size_t i = 0; i < POINTS; i++, next += POINT_VECTORS * groups)
        *points[i] = (rcal_point){.position = next, .gradient = next + groups, .force = next + 2 * groups};
    nuts->velocity = next;
    return rcal_metric_create(&nuts->metric, density->dimension);
}

void rcal_nuts_free(rcal_nuts *nuts) {
    rcal_metric_free(&nuts->metric);
    free(nuts->block);
    free(nuts->history);
}

void rcal_nuts_refresh(rcal_nuts *nuts) {
    rcal_metric_force(&nuts->metric, nuts->current.gradient, nuts->current.force);
}

/* The momentum at a time, followed by a running sum whose difference between two times is the sum of the
 * momenta after the first, up to and including the second. A trajectory fits the ring exactly. */
RCAL_INLINE lanes *momentum_at(const rcal_nuts *nuts, long time) {
    const size_t slot = (size_t)time & (((size_t)1 << nuts->max_depth) - 1);
    return nuts->history + 2 * slot * nuts->metric.groups;
}

RCAL_INLINE void copy_point(size_t groups, rcal_point *to, const rcal_point *from) {
    to->log_density = from->log_density;
    to->energy = from->energy;
    memcpy(to->position, from->position, POINT_VECTORS * groups * sizeof(lanes));
}

RCAL_INLINE trajectory begin(rcal_nuts *nuts, double step_size) {
    const size_t groups = nuts->metric.groups;
    lanes *momentum = momentum_at(nuts, 0);
    memset(momentum, 0, 2 * groups * sizeof(lanes));
    for (size_t i = 0; i < nuts->metric.dimension; i++)
        ((double *)momentum)[i] = rcal_random_normal(&nuts->random);
    nuts->current.energy = 0.5 * lanes_dot(groups, momentum, momentum) - nuts->current.log_density;
    copy_point(groups, &nuts->ends[0], &nuts->current);
    copy_point(groups, &nuts->ends[1], &nuts->current);
    return (trajectory){.step_size = step_size, .initial_energy = nuts->current.energy, .weight = 1};
}

/* Extends one end by a step. Returns the step's weight, which is 0 for a divergence. */
RCAL_INLINE double leapfrog(rcal_nuts *nuts, trajectory *path, bool forward) {
    const size_t groups = nuts->metric.groups;
    const double step = forward ? path->step_size : -path->step_size;
    rcal_point *end = &nuts->ends[forward];
    const lanes *before = momentum_at(nuts, path->ends[forward]);
    path->ends[forward] += forward ? 1 : -1;
    lanes *momentum = momentum_at(nuts, path->ends[forward]);
    path->leapfrogs++;
    for (size_t g = 0; g < groups; g++)
        momentum[g] = before[g] + 0.5 * step * end->force[g];
    rcal_metric_velocity(&nuts->metric, momentum, nuts->velocity);
    for (size_t g = 0; g < groups; g++)
        end->position[g] += step * nuts->velocity[g];
    end->log_density =
        nuts->density->evaluate(nuts->density->context, (double *)end->position, (double *)end->gradient);
    rcal_metric_force(&nuts->metric, end->gradient, end->force);
    for (size_t g = 0; g < groups; g++) {
        momentum[g] += 0.5 * step * end->force[g];
        momentum[groups + g] = forward ? before[groups + g] + momentum[g] : before[groups + g] - before[g];
    }
    end->energy = 0.5 * lanes_dot(groups, momentum, momentum) - end->log_density;
    const double error = end->energy - path->initial_energy;
    if (!isfinite(error) || error > DIVERGENCE)
        return 0;
    const double weight = rcal_exp(-error);
    path->acceptance += weight < 1 ? weight : 1;
    return weight;
}

RCAL_INLINE bool span_turns(const rcal_nuts *nuts, long first, long last) {
    const size_t groups = nuts->metric.groups;
    const lanes *early = momentum_at(nuts, first), *late = momentum_at(nuts, last);
    lanes along_early = {0}, along_late = {0};
    for (size_t g = 0; g < groups; g++) {
        const lanes sum = late[groups + g] - early[groups + g] + early[g];
        along_early += sum * early[g];
        along_late += sum * late[g];
    }
    return !(lanes_total(&along_early) > 0 && lanes_total(&along_late) > 0);
}

/* Checks two merged halves as a whole, and each with the other's nearest step. Without the last two
 * checks a near-Gaussian trajectory can come full circle unseen. */
RCAL_INLINE bool merge_turns(const rcal_nuts *nuts, long first, long steps) {
    const long last = first + steps - 1, middle = first + steps / 2;
    return span_turns(nuts, first, last) ||
           (steps > 2 && (span_turns(nuts, first, middle) || span_turns(nuts, middle - 1, last)));
}

/* Adds `steps` steps at one end, and leaves one of them, picked by weight, in `candidate`. */
RCAL_INLINE growth grow_subtree(rcal_nuts *nuts, trajectory *path, bool forward, long steps) {
    path->subtree_weight = 0;
    for (long done = 1; done <= steps; done++) {
        const double weight = leapfrog(nuts, path, forward);
        if (weight == 0)
            return DIVERGED;
        const long end = path->ends[forward];
        for (long span = 2; (done & (span - 1)) == 0; span *= 2)
            if (merge_turns(nuts, forward ? end - span + 1 : end, span))
                return TURNED;
        path->subtree_weight += weight;
        if (done == 1 || rcal_random_uniform(&nuts->random) * path->subtree_weight < weight)
            copy_point(nuts->metric.groups, &nuts->candidate, &nuts->ends[forward]);
    }
    return GROWN;
}

RCAL_KERNEL static rcal_nuts_outcome build_tree(rcal_nuts *nuts, double step_size) {
    trajectory path = begin(nuts, step_size);
    rcal_nuts_outcome transition = {0};
    const uint64_t directions = rcal_random_bits(&nuts->random);
    while (transition.depth < nuts->max_depth) {
        const long steps = 1L << transition.depth;
        const growth outcome = grow_subtree(nuts, &path, (directions >> transition.depth) & 1, steps);
        transition.divergent = outcome == DIVERGED;
        if (outcome != GROWN)
            break;
        transition.depth++;
        /* Favouring the new half keeps the target and moves further. */
        if (rcal_random_uniform(&nuts->random) * path.weight < path.subtree_weight) {
            const rcal_point left_behind = nuts->current;
            nuts->current = nuts->candidate;
            nuts->candidate = left_behind;
            transition.moved = true;
        }
        path.weight += path.subtree_weight;
        if (merge_turns(nuts, path.ends[0], 2 * steps))
            break;
    }
    transition.leapfrogs = path.leapfrogs;
    transition.acceptance = path.acceptance / path.leapfrogs;
    return transition;
}

rcal_nuts_outcome rcal_nuts_transition(rcal_nuts *nuts, double step_size) {
    const rcal_nuts_outcome transition = build_tree(nuts, step_size);
    nuts->gradients += (size_t)transition.leapfrogs;
    return transition;
}

double rcal_nuts_probe(rcal_nuts *nuts, double step_size) {
    trajectory path = begin(nuts, step_size);
    leapfrog(nuts, &path, true);
    nuts->gradients++;
    return path.acceptance;
}
