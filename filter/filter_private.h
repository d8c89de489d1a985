/* Internal: a filter's parts. create.c lays them out, filter.c feeds them, and estimate.c reads them. */
#pragma once

#include "filter/intake.h"
#include "filter/odometer.h"

/* When a link was last heard, and how far the robot had travelled by then. */
typedef struct {
    double time, travel;
} rcal_hearing;

/* Plain data, which may be copied. */
typedef struct {
    bool started;        /* the clock has been set */
    bool informed;       /* there was a start, or a measurement */
    double began;        /* when */
    double travel, turn; /* m and rad since then */
    rcal_hearing latest; /* of any link */
    rcal_intake intake;
    rcal_odometer odometer; /* without odometry only its time is used, as that of the belief */
} rcal_filter_progress;

/* Hears each measurement that the intake passes, before the engine does. A copy of the filter has none. */
typedef struct {
    bool (*hear)(void *context, const rcal_input *input); /* false keeps it from the engine */
    void *context;
} rcal_listener;

struct rcal_filter {
    rcal_setup setup;
    rcal_filter_options given; /* with no default filled in */
    void *allocation;          /* null when the memory is the caller's */
    const rcal_engine *type;
    void *engine;
    rcal_beacon *beacons;
    rcal_hearing *hearings;
    rcal_streak *streaks;
    rcal_blob *blobs;
    rcal_forecast *forecasts;
    rcal_listener listener;
    rcal_filter_progress progress;
};

/* From the engine's state to a time on the filter's clock. */
rcal_motion rcal_filter_motion_to(const rcal_filter *filter, double time);

/* A measurement as engines take it. Its time is on the filter's clock, with the lag added. */
rcal_observation rcal_filter_observation(const rcal_filter *filter, const rcal_range *measurement);

/* What moments in the local frame, which it overwrites, tell the user. */
rcal_estimate rcal_filter_describe(const rcal_filter *filter, rcal_moments *moments, double time);
