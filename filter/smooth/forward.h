/* Internal: the record of a filter's pass through a log, and the rough track that it gives a smoother. */
#pragma once

#include "filter/filter.h"
#include "filter/smooth/problem.h"

/* What the filter believed at one moment. */
typedef struct {
    rcal_estimate estimate;
    double time;   /* on the filter's clock, which runs on where the log's jumps */
    size_t ranges; /* how many it had taken in */
    bool is_row, is_smoothed;
} rcal_fix;

typedef struct {
    rcal_filter *filter;
    rcal_run run;        /* the ranges and steps that its intake passed, on its clock */
    rcal_estimate prior; /* at the first range, and without it */
    rcal_fix *fixes;
    size_t fix_count;
    bool may_thin;     /* the caller's to set: no policy rests on the filter's belief */
    size_t sure;       /* ranges for which it has been sure and has missed none */
    double last_given; /* the time of the last range that the engine had */
} rcal_forward_pass;

/* Listens to the filter until rcal_forward_pass_end, with room for so many of each. False without memory. */
bool rcal_forward_pass_begin(rcal_forward_pass *pass, rcal_filter *filter, size_t ranges, size_t steps,
                             size_t fixes);
void rcal_forward_pass_note(rcal_forward_pass *pass, const rcal_estimate *estimate, bool is_row);
void rcal_forward_pass_end(rcal_forward_pass *pass);

/* A pose for each fix, in the user's frame, and a mark on each range where the motion may be at fault. The
 * spec's one leg is complete but for its start. False without memory. */
bool rcal_forward_pass_retrace(const rcal_forward_pass *pass, const rcal_problem_spec *spec, rcal_pose *poses,
                               bool *suspect);
