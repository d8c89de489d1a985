/* Comparing ping policies on short episodes cut from one run. Every policy meets the same episodes, and the
 * truth only scores them. Plan a study, run it, and summarise it. */
#pragma once

#include "filter/policy.h"

enum { RCAL_MAX_EPISODE_WINDOWS = 10000, RCAL_MAX_STUDY_WINDOWS = 20000000 };

/* Each range is delayed, with probability `share`, by an exponential amount. */
typedef struct {
    double share;
    double delay; /* m, the mean; 0 for ten times the calibration's sigma */
    bool unaware; /* the filter keeps the clean calibration */
} rcal_contamination;

typedef struct {
    rcal_filter_options filter;              /* its start and stream are the study's to set */
    rcal_policy policies[RCAL_POLICY_COUNT]; /* distinct, and at least one */
    size_t policy_count;
    double window, duration; /* s; an episode holds a window or more */
    double from, every;      /* s; episodes start this long after the first range, and then this far apart */
    size_t seeds;
    double lock_radius; /* m; 0 for rcal_lock_radius */
    rcal_contamination contamination;
    /* Each surveyed beacon in turn must be mapped, from a known start. Else the robot starts lost. */
    bool hide;
    bool counterfactuals; /* follow up every candidate at the hard decisions of `eig` */
} rcal_episode_options;

/* Episodes of 40 s every 20 s under the six plain policies; when hiding, of 100 s every 100 s. */
rcal_episode_options rcal_episode_defaults(bool hide);

/* The share of the belief that is further than the lock radius from the truth: before a decision, and just
 * after the ping that each rule would have picked. A decision counts when it has three candidates or more,
 * and over half the belief is misplaced. */
typedef enum {
    RCAL_MISPLACED_BEFORE,
    RCAL_MISPLACED_EIG,
    RCAL_MISPLACED_SPREAD,
    RCAL_MISPLACED_RANDOM,
    RCAL_MISPLACED_NEAREST,
    RCAL_MISPLACED_BEST,
    RCAL_MISPLACED_WORST,
    RCAL_MISPLACED_COUNT
} rcal_misplaced;

/* "before", "eig", "spread", "random", "nearest", "best", "worst". */
extern const char *const rcal_misplaced_names[RCAL_MISPLACED_COUNT];

typedef struct {
    size_t decisions;
    double misplaced[RCAL_MISPLACED_COUNT]; /* means; 0 without decisions */
} rcal_counterfactuals;

typedef struct {
    rcal_policy policy;
    size_t seed;  /* from 0 */
    size_t start; /* index into the study's starts */
    int hidden;   /* the beacon to map, or -1 */
    bool done;    /* the rest is filled in */
    /* m, at each window's end. The robot's is NaN where there is no truth. The map's is null unless hiding,
     * and infinite until the beacon has been heard. */
    double *errors, *map_errors;
    double wrong_windows; /* the share of windows that end with over half the belief misplaced */
    rcal_counterfactuals counterfactuals;
} rcal_episode;

/* It borrows the calibration and the run. */
typedef struct {
    rcal_episode_options options; /* with defaults filled in */
    const rcal_calibration *calibration;
    const rcal_run *run;
    double *starts; /* s after the first range */
    size_t start_count;
    size_t starts_left_out; /* for want of truth or of ranges */
    size_t windows;         /* in each episode */
    rcal_episode *episodes; /* [seed][hidden beacon][start][policy] */
    size_t episode_count;
    double *storage;
} rcal_study;

/* The episodes of one trial differ only in their policy. */
static inline size_t rcal_study_trials(const rcal_study *study) {
    return study->episode_count / study->options.policy_count;
}

static inline rcal_episode *rcal_study_episode(const rcal_study *study, size_t trial, size_t policy) {
    return &study->episodes[trial * study->options.policy_count + policy];
}

/* Those by which a policy is judged. */
static inline const double *rcal_episode_errors(const rcal_episode *episode) {
    return episode->map_errors ? episode->map_errors : episode->errors;
}

size_t rcal_study_done(const rcal_study *study);

rcal_status rcal_study_plan(rcal_study *study, const rcal_calibration *calibration, const rcal_run *run,
                            const rcal_episode_options *options, rcal_error *error);
void rcal_study_free(rcal_study *study);

/* Runs part `shard`, from 0, of `shards`, on OpenMP's threads. Neither parts nor threads change an episode.
 * `progress` may be null; any thread may call it. */
rcal_status rcal_study_run(rcal_study *study, size_t shard, size_t shards,
                           void (*progress)(const char *stage, double share), rcal_error *error);

/* What one episode's errors come to: the robot's, or the map's. */
typedef struct {
    double lock; /* s; the end of the last window whose error is the lock radius or more, or 0 */
    bool never;  /* that window is the last with a truth; the lock time is then the whole episode */
    double worst;
} rcal_lock;

rcal_lock rcal_episode_lock(const rcal_study *study, const double *errors);

enum { RCAL_MAP_CHECKPOINTS = 3 };

typedef struct {
    rcal_policy policy;
    size_t episodes;
    double median_lock, mean_lock, never_locked; /* of the map when hiding, else of the robot */
    double wrong_windows;
    double median_error; /* m; the robot's, over the second half of every episode */
    /* When hiding; else NaN. */
    double map_error[RCAL_MAP_CHECKPOINTS]; /* m; the median at each checkpoint */
    double mapped;                          /* the share within `map_radius` at the middle checkpoint */
    double strayed;                         /* the share in which the robot was ever `stray_radius` off */
} rcal_policy_summary;

/* The first policy's mean lock time less the second's, with its 95% interval (NaN from too few starts). */
typedef struct {
    rcal_policy first, second;
    double mean, low, high;
} rcal_policy_difference;

typedef struct {
    rcal_policy_summary policies[RCAL_POLICY_COUNT]; /* in the options' order */
    /* Each policy against each that is listed before it. */
    rcal_policy_difference differences[RCAL_POLICY_COUNT * (RCAL_POLICY_COUNT - 1) / 2];
    size_t difference_count;
    double checkpoints[RCAL_MAP_CHECKPOINTS]; /* s; a tenth of an episode, three tenths, and its end */
    double map_radius, stray_radius;          /* m; two and five thirds of the lock radius */
    rcal_counterfactuals counterfactuals;
    rcal_policy recommended;
    char recommendation[RCAL_MESSAGE_SIZE];
} rcal_study_summary;

/* Every episode must be done. */
rcal_status rcal_study_summarise(const rcal_study *study, rcal_study_summary *summary, rcal_error *error);

/* The difference between two of the study's policies, in this order. */
rcal_policy_difference rcal_study_difference(const rcal_study_summary *summary, rcal_policy first,
                                             rcal_policy second);

enum { RCAL_EXAMPLE_POINTS = 600, RCAL_EXAMPLE_CANDIDATES = 8 };

/* A belief as equally likely points. */
typedef struct {
    double x[RCAL_EXAMPLE_POINTS], y[RCAL_EXAMPLE_POINTS];
    size_t count;
    double truth_x, truth_y;
    double misplaced;
} rcal_belief_sample;

/* One decision of `eig`, with what each candidate would have done. */
typedef struct {
    double time; /* s after the first range */
    rcal_belief_sample before, after[RCAL_EXAMPLE_CANDIDATES];
    size_t beacons[RCAL_EXAMPLE_CANDIDATES];
    size_t count;  /* 0 when the study had no such decision */
    size_t chosen; /* the candidate that eig picked */
} rcal_example_decision;

/* Replays the middle one of the episodes that had such decisions, for the one whose candidates
 * differ most. */
rcal_status rcal_study_example(const rcal_study *study, rcal_example_decision *example, rcal_error *error);
