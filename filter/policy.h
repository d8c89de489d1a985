/* Which beacon to ping next. Like the filter, it needs libm alone and allocates only at creation. */
#ifndef RCAL_FILTER_POLICY_H
#define RCAL_FILTER_POLICY_H

#include "filter/filter.h"

RCAL_BEGIN_C

/* Every policy pings an unsurveyed beacon that has not been heard at its first chance. */
typedef enum {
    RCAL_POLICY_ALL,         /* every range, so there is nothing to choose and no scheduler */
    RCAL_POLICY_ROUND_ROBIN, /* the next candidate in order */
    RCAL_POLICY_RANDOM,
    RCAL_POLICY_NEAREST, /* the closest to the belief's mean */
    RCAL_POLICY_SPREAD,  /* the largest variance of the predicted range */
    RCAL_POLICY_EIG,     /* the largest mutual information between the reply and the state */
    RCAL_POLICY_EIG2,    /* the same over this ping and the best one after it */
    RCAL_POLICY_MAP,     /* eig until each mapped beacon has one mode, then round-robin */
    RCAL_POLICY_COUNT
} rcal_policy;

/* "all", "round-robin", "random", "nearest", "spread", "eig", "eig2", "eig-then-round-robin". */
extern const char *const rcal_policy_names[RCAL_POLICY_COUNT];

typedef struct rcal_scheduler rcal_scheduler;

/* It serves this filter, and others created alike. Its first seed is the filter's. */
rcal_status rcal_scheduler_create(rcal_scheduler **scheduler, const rcal_filter *filter, rcal_policy policy,
                                  rcal_error *error);
void rcal_scheduler_free(rcal_scheduler *scheduler);

/* As rcal_filter_size and rcal_filter_create_in. With `eig2` it holds a second filter. */
size_t rcal_scheduler_size(const rcal_filter *filter, rcal_policy policy);
rcal_status rcal_scheduler_create_in(rcal_scheduler **scheduler, void *memory, size_t size,
                                     const rcal_filter *filter, rcal_policy policy, rcal_error *error);

/* Forgets its earlier choices. */
void rcal_scheduler_reset(rcal_scheduler *scheduler, uint64_t seed, uint64_t stream);

/* The position in `beacons` of the one to ping at `time`. They are the filter's indices, in rising order,
 * and there is at least one. With null `beacons` the candidates are 0 to count - 1. */
size_t rcal_scheduler_choose(rcal_scheduler *scheduler, rcal_filter *filter, double time,
                             const size_t *beacons, size_t count);

RCAL_END_C

#endif
