/* Odometry on another clock than the truth's: its speed then matches the truth's of another moment. */
#include "calib/screen/screener_private.h"

#include <math.h>

enum { PROBES = 256, LEAST_PROBES = 32, HALF_GRID = 200 };

/* s. A shorter lag hardly moves the odometry's parameters, and a longer one spoils them. */
static const double noted_lag = 0.4, longest_lag = 1.5, widest_search = 20;

typedef struct {
    const rcal_run *run;
    const rcal_odometer *odometer;
    size_t span, reach; /* in poses: of a probe, and of the search each way */
    double factor, clip;
} comparison;

/* The mean gap between a probe's true length and the odometry's, `shift` poses later. */
static double misfit_at(const comparison *c, ptrdiff_t shift) {
    const size_t room = c->run->truth_count - 2 * c->reach - c->span;
    double sum = 0, count = 0;
    for (size_t i = c->reach; i < c->reach + room; i += room / PROBES + 1) {
        const rcal_pose *from = &c->run->truth[i], *to = from + c->span;
        const rcal_odometer *began = c->odometer + i + shift, *ended = began + c->span;
        if (!began->covered || !ended->covered)
            continue;
        const double reported = c->factor * fabs(ended->travelled - began->travelled);
        sum += fmin(fabs(hypot(to->x - from->x, to->y - from->y) - reported), c->clip);
        count++;
    }
    return count < LEAST_PROBES ? NAN : sum / count;
}

rcal_status rcal_screen_step_lag(const rcal_screener *s, const rcal_course *course) {
    const double period = s->truth.period, poses = (double)s->run->truth_count;
    const double span = ceil(0.99 / period), reach = fmin(widest_search / period, poses / 8);
    if (!(span < poses / 4))
        return RCAL_OK;
    const comparison c = {s->run,
                          course->odometer,
                          (size_t)span,
                          (size_t)reach,
                          rcal_course_distance_factor(course).value,
                          course->scale.speed * span * period / 2};
    /* Half the misfit must go, and that must be more than the wheels' own error. */
    const double unshifted = misfit_at(&c, 0);
    double least = fmin(unshifted / 2, unshifted - 0.02 * c.clip), lag = 0;
    for (ptrdiff_t shift = -(ptrdiff_t)c.reach; shift <= (ptrdiff_t)c.reach;
         shift += (ptrdiff_t)c.reach / HALF_GRID + 1) {
        const double misfit = misfit_at(&c, shift);
        if (misfit < least) {
            least = misfit;
            lag = -(double)shift * period;
        }
    }
    if (fabs(lag) < fmax(noted_lag, 1.5 * period))
        return RCAL_OK;
    const rcal_status refusal = rcal_screen_refuse(
        s, "odometry.csv",
        "it is not on the truth's clock; their speeds agree when %.1f s is added to its times", lag);
    return fabs(lag) > longest_lag ? refusal : rcal_screen_forgive(s, refusal);
}
