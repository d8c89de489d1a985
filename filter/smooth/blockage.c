/* Whether a path is blocked is a Markov chain (model/sensor/memory.h). A pass forwards and one backwards
 * (Rabiner 1989) tell each measurement what its links' other measurements say. */
#include "filter/smooth/sites.h"
#include "model/sensor/memory.h"

/* Along the leg, from its first keyframe to this segment's. */
typedef struct {
    size_t keyframe;
    double travel;
} milestone;

static double travel_at(const rcal_problem *p, const rcal_leg_state *leg, size_t index, milestone *passed) {
    while (passed->keyframe < p->rows[leg->first_row + index].jacobian.keyframe)
        passed->travel += p->keyframes[passed->keyframe++].travel;
    const rcal_keyframe *from = &p->keyframes[passed->keyframe];
    const double time =
        leg->given.run->ranges[index].time - leg->origin + p->keyframes[leg->first_keyframe].time;
    return passed->travel + from->travel * (time - from->time) / (from[1].time - from->time);
}

/* Leaves in `lift` what the earlier measurements say. */
static void pass_forwards(const rcal_problem *p, const rcal_leg_state *leg, double odds) {
    const rcal_run *run = leg->given.run;
    const rcal_blockage model = {p->spec.value[RCAL_BLOCKAGE_GROWTH], p->spec.value[RCAL_BLOCKAGE_LENGTH]};
    for (size_t link = 0; link < rcal_link_count(run); link++)
        p->chains[link] =
            (rcal_blockage_chain){odds * exp(leg->given.links[link].blockage), .travel = NAN, .later = 1};
    milestone passed = {leg->first_keyframe, 0};
    for (size_t i = 0; i < run->range_count; i++) {
        const rcal_paths paths = rcal_paths_of(&run->ranges[i]);
        const double travel = travel_at(p, leg, i, &passed),
                     distance = p->left_out[leg->first_row + i].distance;
        for (size_t k = 0; k < paths.count; k++) {
            rcal_blockage_chain *chain = &p->chains[rcal_link_index(run, &run->ranges[i], paths.beacon[k])];
            rcal_blocking *path = &p->blocking[leg->first_row + i][k];
            path->usual =
                fmin(rcal_blockage_chance(&model, chain->odds, distance, p->spec.pivot_distance), 0.999);
            path->kept = isnan(chain->travel) ? 0 : rcal_blockage_kept(&model, fabs(travel - chain->travel));
            const double chance = path->kept * chain->chance + (1 - path->kept) * path->usual;
            path->lift = chance / ((1 - chance) * odds);
            chain->chance = chance * path->ratio / (chance * path->ratio + 1 - chance);
            chain->travel = travel;
        }
    }
}

static void pass_backwards(const rcal_problem *p, const rcal_leg_state *leg) {
    const rcal_run *run = leg->given.run;
    for (size_t i = run->range_count; i-- > 0;) {
        const rcal_paths paths = rcal_paths_of(&run->ranges[i]);
        for (size_t k = 0; k < paths.count; k++) {
            rcal_blockage_chain *chain = &p->chains[rcal_link_index(run, &run->ranges[i], paths.beacon[k])];
            rcal_blocking *path = &p->blocking[leg->first_row + i][k];
            const double ratio = path->ratio * chain->later;
            const double afresh = (1 - path->kept) * (path->usual * ratio + 1 - path->usual);
            path->lift *= chain->later;
            chain->later = (path->kept * ratio + afresh) / (path->kept + afresh);
        }
    }
}

void rcal_blockage_update(rcal_problem *p) {
    const double pi = rcal_usual_blockage(p->spec.value);
    for (const rcal_leg_state *leg = p->legs; leg < p->legs + p->spec.leg_count; leg++) {
        pass_forwards(p, leg, pi / (1 - pi));
        pass_backwards(p, leg);
    }
}
