/* What the checks of a screening share. Each returns RCAL_BAD_INPUT to refuse the run. */
#ifndef RCAL_CALIB_SCREEN_SCREENER_PRIVATE_H
#define RCAL_CALIB_SCREEN_SCREENER_PRIVATE_H

#include "calib/screen/screen.h"
#include "model/truth/course.h"

typedef struct {
    rcal_run *run;
    rcal_screen_purpose purpose;
    double tag_height;
    rcal_notes *notes;
    rcal_error *error;

    /* The run's ranges, or a static run's pairs with their index for a time. */
    rcal_range *rows;
    size_t count;
    const char *file; /* that the rows came from */
    double start;     /* the earliest range's time */
    double *distance; /* the true one of each row; NaN until it is measured */
    bool *aside;      /* the rows to leave out next */
    rcal_truth truth;
} rcal_screener;

/* Leaves out the marked rows, if there are any, and says which. The text follows "left out 12 ranges". */
void rcal_screen_set_aside(rcal_screener *s, const char *format, ...) RCAL_PRINTF(2);

/* Sets the error to "RUN/FILE: text". */
rcal_status rcal_screen_refuse(const rcal_screener *s, const char *file, const char *format, ...)
    RCAL_PRINTF(3);

/* Turns a refusal into a warning. */
rcal_status rcal_screen_forgive(const rcal_screener *s, rcal_status status);

/* "; is the unit millimetres?" for lengths that are about 1,000 times too large, and so on, or "". */
const char *rcal_screen_length_hint(double too_large_by);

/* Without the truth. Only a refusal looks ahead in the log. */
void rcal_screen_impossible_ranges(rcal_screener *s);
rcal_status rcal_screen_repeating_ranges(rcal_screener *s);
rcal_status rcal_screen_ranges_against_layout(const rcal_screener *s);
rcal_status rcal_screen_ranges_meet(const rcal_screener *s);
rcal_status rcal_screen_step_units(const rcal_screener *s);
void rcal_screen_wild_steps(rcal_run *run, rcal_notes *notes);
rcal_status rcal_screen_odometry_clock(const rcal_screener *s);

/* With it. */
void rcal_screen_wild_poses(rcal_run *run, rcal_notes *notes);
void rcal_screen_lost_steps(rcal_run *run, rcal_notes *notes);
rcal_status rcal_screen_step_lag(const rcal_screener *s, const rcal_course *course);
rcal_status rcal_screen_odometry_against_truth(const rcal_screener *s);
rcal_status rcal_screen_coverage(rcal_screener *s); /* measures the distances */
void rcal_screen_uncovered_ranges(rcal_screener *s);
rcal_status rcal_screen_stuck_ranges(rcal_screener *s);
rcal_status rcal_screen_range_units(const rcal_screener *s);
rcal_status rcal_screen_wild_ranges(rcal_screener *s);
rcal_status rcal_screen_variety(const rcal_screener *s);
rcal_status rcal_screen_geometry(rcal_screener *s);

#endif
