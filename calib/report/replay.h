/* The parts of a replay's report. */
#pragma once

#include "calib/report/map.h"

enum {
    RCAL_OPENING_FRAMES = 12, /* one a row, while the belief takes shape */
    RCAL_TIMED_FRAMES = 28,   /* then at even times */
    RCAL_FRAME_POINTS = 500,
    RCAL_MAP_SAMPLES = 300,
    RCAL_FOLLOWED_BEACONS = RCAL_COLOUR_COUNT
};

typedef struct {
    size_t count;
    double x[RCAL_FRAME_POINTS], y[RCAL_FRAME_POINTS];
} rcal_frame_points;

typedef struct {
    rcal_estimate estimate;
    size_t row, places; /* the separate places that hold a twentieth of the belief or more */
    bool settled;       /* the robot, and each followed beacon, is in one place */
    rcal_frame_points robot, beacons;
} rcal_frame;

typedef struct {
    double time;
    rcal_mapped_beacon beacon[RCAL_FOLLOWED_BEACONS]; /* NaN in x until it is heard */
} rcal_map_sample;

struct rcal_belief_log {
    double duration;
    size_t rows, frame_count, sample_count, followed_count;
    size_t followed[RCAL_FOLLOWED_BEACONS]; /* the first unsurveyed beacons */
    rcal_frame frames[RCAL_OPENING_FRAMES + RCAL_TIMED_FRAMES];
    rcal_map_sample samples[RCAL_OPENING_FRAMES + RCAL_MAP_SAMPLES];
};

/* The accuracy of a scored track, in sentences. */
const char *rcal_score_in_words(rcal_page *page, const rcal_score *score);

/* The track on its map, and its error over time. */
void rcal_report_track(rcal_page *page, const rcal_replay_evidence *replay);

/* The raw and the calibrated track side by side, and their errors. */
void rcal_report_both_tracks(rcal_page *page, const rcal_verdict *verdict);

/* Snapshots and the animation. */
void rcal_report_belief(rcal_page *page, const rcal_replay_evidence *replay);
