/* Reads odometry that was logged as steps, poses or speeds. */
#include "data/run/logs.h"

#include <math.h>

enum { DISTANCE = POSE_FIELDS, DHEADING, LATERAL, SPEED, TURN_RATE, LATERAL_SPEED };
static const rcal_field fields[] = {
    RCAL_POSE_FIELDS,
    {"distance", RCAL_QUANTITY_LENGTH, "distance deltadistance ddistance dist ds step forward"},
    {"dheading", RCAL_QUANTITY_ANGLE,
     "dheading deltaheading headingchange dyaw deltayaw dtheta deltatheta dpsi dh turn"},
    {"lateral", RCAL_QUANTITY_LENGTH, "lateral dlateral lateraldistance sideways"},
    {"speed", RCAL_QUANTITY_SPEED, "speed velocity linearx linearvelocity vel v vx"},
    {"turn_rate", RCAL_QUANTITY_TURN_RATE, "turnrate yawrate angularz angularvelocity omega w wz"},
    {"lateral_speed", RCAL_QUANTITY_SPEED, "lateralspeed lateralvelocity lineary vy"}};
static const rcal_column_layout layouts[] = {
    {8, RCAL_TUM_MAPPING, true}, {3, "time=1,distance=2,dheading=3", false}, {0}};

/* A step's travel is along and across the heading at its middle. */
static rcal_odometry_step step_between(const rcal_pose *from, const rcal_pose *to) {
    const double turn = remainder(to->heading - from->heading, 2 * RCAL_PI);
    const double c = cos(from->heading + turn / 2);
    const double s = sin(from->heading + turn / 2);
    const double dx = to->x - from->x;
    const double dy = to->y - from->y;
    const double lateral = dy * c - dx * s;
    /* Rounding alone must not make a car-like robot one that moves sideways. */
    return (rcal_odometry_step){to->time, dx * c + dy * s, turn, fabs(lateral) < 1e-8 ? 0 : lateral};
}

static rcal_status read_poses(rcal_records *records, rcal_rows *steps) {
    const rcal_source *source = &records->source;
    if (!rcal_records_has(records, POSE_HEADING) && rcal_records_has(records, POSE_QW))
        RCAL_TRY(
            rcal_records_require(records, rcal_records_has(records, POSE_QY) ? POSE_QX : POSE_QZ, POSE_QW));
    else
        RCAL_TRY(rcal_records_require(records, POSE_HEADING, POSE_HEADING));
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_pose)};
    RCAL_TRY(rcal_collect_poses(records, &rows));
    const rcal_pose *poses = rows.items;
    for (size_t i = 0; i < rows.count; i++) {
        if (isnan(poses[i].heading))
            return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s:%d: the quaternion is zero", source->path,
                             rows.lines[i]);
        if (i > 0) {
            const rcal_odometry_step step = step_between(&poses[i - 1], &poses[i]);
            RCAL_TRY(rcal_rows_add(steps, &step, rows.lines[i], source->error));
        }
    }
    return RCAL_OK;
}

/* Reads the time and the three fields from `first` into the members of a step. */
static rcal_status collect_steps(rcal_records *records, size_t first, rcal_rows *rows) {
    const rcal_value *values = records->values;
    RCAL_TRY(rcal_records_require(records, POSE_TIME, POSE_TIME));
    RCAL_TRY(rcal_records_require(records, first, first + 1));
    rcal_tally no_lateral = {0};
    rcal_status status = RCAL_OK;
    while (rcal_records_next(records, &status)) {
        const double lateral = values[first + 2].number;
        if (isnan(lateral) && rcal_records_has(records, first + 2))
            rcal_tally_add(&no_lateral, rcal_table_line(records->table));
        const rcal_odometry_step step = {values[POSE_TIME].number, values[first].number,
                                         values[first + 1].number, isnan(lateral) ? 0 : lateral};
        RCAL_TRY(rcal_rows_add(rows, &step, rcal_table_line(records->table), records->source.error));
    }
    RCAL_TRY(status);
    rcal_tally_warn(&no_lateral, &records->source, "kept # where %s is empty, as 0", fields[first + 2].name);
    return rcal_rows_finish(rows, records);
}

static rcal_status read_speeds(rcal_records *records, rcal_speeds_at speeds_at, rcal_rows *rows) {
    static const double share_of_end[] = {
        [RCAL_SPEEDS_MEAN] = 0.5, [RCAL_SPEEDS_AT_START] = 0, [RCAL_SPEEDS_AT_END] = 1};
    RCAL_TRY(collect_steps(records, SPEED, rows));
    rcal_odometry_step *steps = rows->items;
    rows->count--;
    const double period = (steps[rows->count].time - steps[0].time) / fmax(1, (double)rows->count);
    rcal_tally after_gaps = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const rcal_odometry_step start = steps[i];
        const rcal_odometry_step end = steps[i + 1];
        const double late = (end.time - start.time) * share_of_end[speeds_at];
        const double early = end.time - start.time - late;
        steps[i] = (rcal_odometry_step){end.time, early * start.distance + late * end.distance,
                                        early * start.dheading + late * end.dheading,
                                        early * start.lateral + late * end.lateral};
        rows->lines[i] = rows->lines[i + 1];
        if (early + late > 20 * period)
            rcal_tally_add(&after_gaps, rows->lines[i]);
    }
    rcal_tally_warn(&after_gaps, &records->source, "held the speeds across a long gap before # of the file");
    return RCAL_OK;
}

static bool is_same_travel(const rcal_odometry_step *a, const rcal_odometry_step *b) {
    return a->distance == b->distance && a->dheading == b->dheading && a->lateral == b->lateral;
}

/* A row that repeats both the stamp and the travel of the one before was either logged twice or is a further
 * step. It can be a step only in a log whose steps recur, as coarse encoders and commanded speeds make them
 * do, and only where the stamps leave time for it. */
typedef struct {
    bool steps_recur;
    double period; /* s; 0 when the clock is too coarse to tell */
    const rcal_odometry_step *end;
    double previous_stamp;
    size_t rows_at_stamp;
} copy_judge;

static copy_judge study_repeats(const rcal_rows *rows) {
    const rcal_odometry_step *steps = rows->items;
    const rcal_odometry_step still = {0};
    double pairs[2] = {0}; /* of moving rows, across stamps and within one */
    double equal[2] = {0};
    double long_runs = 0; /* rows that are the fourth of their kind or later */
    for (size_t i = 1, run = 1; i < rows->count; i++) {
        const bool moves = !is_same_travel(&steps[i], &still);
        const bool within = steps[i].time == steps[i - 1].time;
        const bool same = moves && is_same_travel(&steps[i], &steps[i - 1]);
        run = same && within ? run + 1 : 1;
        pairs[within] += moves;
        equal[within] += same;
        long_runs += run > 3;
    }
    /* True steps change as often within a stamp as across stamps, to within three Poisson sds. And a logger
     * repeats a line once or twice, not many times over. */
    const double changes = pairs[1] * (1 - equal[0] / fmax(1, pairs[0]));
    const bool recur = (20 * equal[0] > pairs[0] && pairs[1] - equal[1] >= changes - 3 * sqrt(changes)) ||
                       10 * long_runs > pairs[0] + pairs[1];
    return (copy_judge){.steps_recur = recur && equal[1] > 0,
                        .period = pairs[1] < pairs[0] / 2 ? rcal_rows_period(rows) : 0,
                        .end = steps + rows->count};
}

static bool is_no_copy(void *item, void *last_kept, void *context) {
    copy_judge *judge = context;
    const rcal_odometry_step *step = item;
    const rcal_odometry_step *last = last_kept;
    if (!last || step->time > last->time) {
        judge->previous_stamp = last ? last->time : step->time - judge->period;
        judge->rows_at_stamp = 0;
    } else if (is_same_travel(step, last)) {
        const rcal_odometry_step *next = step;
        while (judge->steps_recur && next < judge->end && next < step + 64 && next->time == step->time)
            next++;
        const double room =
            (next < judge->end ? next->time : step->time + judge->period) - judge->previous_stamp;
        if (!judge->steps_recur || room < ((double)judge->rows_at_stamp + 1.5) * judge->period)
            return false;
    }
    judge->rows_at_stamp++;
    return true;
}

static bool add_unless_later(void *item, void *last_kept, void *context) {
    const rcal_odometry_step *step = item;
    rcal_odometry_step *last = last_kept;
    if (rcal_row_is_later(item, last_kept, context))
        return true;
    last->distance += step->distance;
    last->dheading += step->dheading;
    last->lateral += step->lateral;
    return false;
}

static rcal_status read_plain_steps(rcal_records *records, rcal_rows *rows) {
    RCAL_TRY(collect_steps(records, DISTANCE, rows));
    if (records->source.verbatim)
        return RCAL_OK;
    copy_judge judge = study_repeats(rows);
    const rcal_tally copies = rcal_rows_filter(rows, is_no_copy, &judge);
    rcal_tally_warn(&copies, &records->source, "skipped # repeating the step before");
    return RCAL_OK;
}

/* The first field of the form to read: the one the user mapped, or else the most direct one there is.
 * The other forms' columns are then ignored, as any other column is. */
static size_t choose_form(rcal_records *records) {
    static const struct {
        size_t first, last;
    } forms[] = {{DISTANCE, LATERAL}, {POSE_X, POSE_QW}, {SPEED, LATERAL_SPEED}};
    size_t best = 0;
    int best_rank = 0;
    for (size_t form = 0; form < RCAL_COUNT(forms); form++) {
        int rank =
            rcal_records_has(records, forms[form].first) && rcal_records_has(records, forms[form].first + 1);
        for (size_t field = forms[form].first; field <= forms[form].last; field++)
            rank += 2 * records->bindings[field].mapped;
        best = rank > best_rank ? form : best;
        best_rank = rank > best_rank ? rank : best_rank;
    }
    for (size_t field = POSE_X; field < RCAL_COUNT(fields); field++)
        if (field < forms[best].first || field > forms[best].last)
            records->bindings[field].origin = RCAL_ABSENT;
    return forms[best].first;
}

static rcal_status read_any_form(const rcal_source *source, rcal_speeds_at speeds_at, rcal_rows *rows) {
    RCAL_AUTO(rcal_records) records = {0};
    RCAL_TRY(rcal_records_open(&records, source, (rcal_schema){fields, RCAL_COUNT(fields), layouts}));
    const size_t form = choose_form(&records);
    if (form == DISTANCE)
        return read_plain_steps(&records, rows);
    rcal_notes_add(source->notes, RCAL_NOTE_FINDING, "%s: the steps are worked out from its %s", source->path,
                   form == SPEED ? "speeds" : "poses");
    return form == SPEED ? read_speeds(&records, speeds_at, rows) : read_poses(&records, rows);
}

rcal_status rcal_read_steps(const rcal_source *source, rcal_speeds_at speeds_at, rcal_odometry_step **steps,
                            size_t *count) {
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_odometry_step)};
    RCAL_TRY(read_any_form(source, speeds_at, &rows));
    if (rows.count == 0)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s: one row makes no step", source->path);
    if (!source->verbatim) {
        const rcal_tally added = rcal_rows_filter(&rows, add_unless_later, NULL);
        rcal_tally_warn(&added, source, "added # with a repeated timestamp to the step before");
    }
    const rcal_odometry_step *step = rows.items;
    for (size_t i = 0; i < rows.count; i++)
        if (!isfinite(step[i].distance + step[i].dheading + step[i].lateral))
            return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s:%d: the step is too large to be a number",
                             source->path, rows.lines[i]);
    *steps = rcal_rows_release(&rows, count);
    return RCAL_OK;
}
