/* Reads how the robot moved: poses, and odometry as steps, poses or speeds. */
#include "data/run/logs_private.h"

#include "model/truth/truth.h"

#include <math.h>
#include <stdlib.h>

enum {
    TIME,
    X,
    Y,
    Z,
    HEADING,
    QX,
    QY,
    QZ,
    QW,
    POSE_FIELDS,
    SD_X = POSE_FIELDS,
    SD_Y,
    COV_XY,
    TRACK_FIELDS,
    DISTANCE = TRACK_FIELDS,
    DHEADING,
    SPEED,
    TURN_RATE
};
static const rcal_field fields[] = {
    RCAL_TIME_FIELD,
    RCAL_X_FIELD,
    RCAL_Y_FIELD,
    RCAL_Z_FIELD,
    {"heading", RCAL_QUANTITY_ANGLE, "heading yaw theta psi orientation"},
    {"qx", RCAL_QUANTITY_PLAIN, "qx orientationx rotationx quatx"},
    {"qy", RCAL_QUANTITY_PLAIN, "qy orientationy rotationy quaty"},
    {"qz", RCAL_QUANTITY_PLAIN, "qz orientationz rotationz quatz"},
    {"qw", RCAL_QUANTITY_PLAIN, "qw orientationw rotationw quatw"},
    {"sd_x", RCAL_QUANTITY_LENGTH, "sdx stdx sigmax"},
    {"sd_y", RCAL_QUANTITY_LENGTH, "sdy stdy sigmay"},
    {"cov_xy", RCAL_QUANTITY_PLAIN, "covxy"},
    {"distance", RCAL_QUANTITY_LENGTH, "distance deltadistance ddistance dist ds step"},
    {"dheading", RCAL_QUANTITY_ANGLE,
     "dheading deltaheading headingchange dyaw deltayaw dtheta deltatheta dpsi dh turn"},
    {"speed", RCAL_QUANTITY_SPEED, "speed velocity linearx linearvelocity vel v"},
    {"turn_rate", RCAL_QUANTITY_TURN_RATE, "turnrate yawrate angularz angularvelocity omega w wz"}};

static const char tum[] = "time=1,x=2,y=3,z=4,qx=5,qy=6,qz=7,qw=8";
/* A fourth column could be z or the heading, so four are never guessed. */
static const rcal_layout pose_layouts[] = {{8, tum, true}, {3, "time=1,x=2,y=3", false}, {0}};
static const rcal_layout step_layouts[] = {{8, tum, true}, {3, "time=1,distance=2,dheading=3", false}, {0}};

static bool has_all(const rcal_records *records, size_t first, size_t last) {
    for (size_t field = first; field <= last; field++)
        if (!rcal_records_has(records, field))
            return false;
    return true;
}

/* The direction of the body's x axis. The quaternion need not have unit length. */
static double heading_of(const rcal_value *values) {
    const double x = values[QX].number;
    const double y = values[QY].number;
    const double z = values[QZ].number;
    const double w = values[QW].number;
    if (!isnan(values[HEADING].number) || !(x * x + y * y + z * z + w * w > 0))
        return values[HEADING].number;
    return atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z);
}

/* The rows are track points, or the poses that those begin with. */
static rcal_status collect_poses(rcal_records *records, rcal_status status, rcal_rows *rows) {
    const rcal_source source = records->source;
    const rcal_value *values = records->values;
    if (status == RCAL_OK)
        status = rcal_records_require(records, TIME, Y);
    while (rcal_records_next(records, &status)) {
        rcal_track_point point = {.pose = {values[TIME].number, values[X].number, values[Y].number,
                                           values[Z].number, heading_of(values)}};
        if (records->schema.count == TRACK_FIELDS)
            point = (rcal_track_point){point.pose, values[SD_X].number, values[SD_Y].number,
                                       values[COV_XY].number};
        status = rcal_rows_add(rows, &point, rcal_table_line(records->table), source.error);
    }
    status = rcal_records_close(records, status);
    return status == RCAL_OK ? rcal_rows_put_in_order(rows, &source) : status;
}

static rcal_status read_poses(const rcal_source *source, size_t field_count, rcal_rows *rows) {
    rcal_records records;
    const rcal_status status =
        rcal_records_open(&records, source, (rcal_schema){fields, field_count, pose_layouts});
    return collect_poses(&records, status, rows);
}

static double *member_of(void *pose, size_t field) {
    return field == Z ? &((rcal_pose *)pose)->z : &((rcal_pose *)pose)->heading;
}

static bool has_member(void *item, void *last_kept, void *context) {
    (void)last_kept;
    return !isnan(*member_of(item, *(const size_t *)context));
}

/* Leaves z or the heading in every row or in none, whichever keeps more. */
static void settle_optional(rcal_rows *rows, size_t field, double absent, const rcal_source *source) {
    rcal_pose *poses = rows->items;
    rcal_tally present = {0};
    for (size_t i = 0; i < rows->count; i++)
        if (has_member(&poses[i], NULL, &field))
            rcal_tally_add(&present, rows->lines[i]);
    if (present.count == rows->count)
        return;
    char reason[RCAL_ID_SIZE];
    if (2 * present.count > rows->count) {
        const rcal_tally blanks = rcal_rows_filter(rows, has_member, &field);
        snprintf(reason, sizeof reason, "where %s is empty or not finite", fields[field].name);
        rcal_tally_report(&blanks, source->path, "skipped", reason, RCAL_NOTE_WARNING, source->notes);
        return;
    }
    for (size_t i = 0; i < rows->count; i++)
        *member_of(&poses[i], field) = absent;
    snprintf(reason, sizeof reason, "ignored %s, which is given in only", fields[field].name);
    rcal_tally_report(&present, source->path, reason, "of the file", RCAL_NOTE_WARNING, source->notes);
}

static bool is_later(void *item, void *last_kept, void *context) {
    (void)context;
    return !last_kept || *(const double *)item > *(const double *)last_kept;
}

static void drop_repeated_times(rcal_rows *rows, const rcal_source *source) {
    const rcal_tally repeats = rcal_rows_filter(rows, is_later, NULL);
    rcal_tally_report(&repeats, source->path, "skipped",
                      "with a repeated timestamp, keeping the first of each", RCAL_NOTE_WARNING,
                      source->notes);
}

rcal_status rcal_read_truth(const rcal_source *source, rcal_pose **poses, size_t *count) {
    rcal_rows rows = {.size = sizeof(rcal_pose)};
    const rcal_status status = read_poses(source, POSE_FIELDS, &rows);
    if (status == RCAL_OK) {
        settle_optional(&rows, Z, 0, source);
        settle_optional(&rows, HEADING, NAN, source);
        drop_repeated_times(&rows, source);
    }
    *poses = rcal_rows_release(&rows, count);
    return status;
}

rcal_status rcal_read_track(const rcal_source *source, rcal_track_point **points, size_t *count) {
    rcal_rows rows = {.size = sizeof(rcal_track_point)};
    const rcal_status status = read_poses(source, TRACK_FIELDS, &rows);
    *points = rcal_rows_release(&rows, count);
    for (size_t i = 0; i < *count; i++) {
        rcal_track_point *point = &(*points)[i];
        point->pose.z = isnan(point->pose.z) ? 0 : point->pose.z;
        point->cov_xy = isnan(point->cov_xy) ? 0 : point->cov_xy;
    }
    return status;
}

static rcal_odometry_step step_between(const rcal_pose *from, const rcal_pose *to) {
    const double turn = rcal_wrap_angle(to->heading - from->heading);
    const double course = from->heading + turn / 2;
    const double dx = to->x - from->x;
    const double dy = to->y - from->y;
    const bool reverses = dx * cos(course) + dy * sin(course) < 0;
    return (rcal_odometry_step){to->time, (reverses ? -1 : 1) * hypot(dx, dy), turn};
}

static rcal_status read_steps_from_poses(rcal_records *records, rcal_rows *steps) {
    const rcal_source source = records->source;
    rcal_rows rows = {.size = sizeof(rcal_pose)};
    const bool as_quaternion = !rcal_records_has(records, HEADING) && has_all(records, QX, QW);
    rcal_status status =
        rcal_records_require(records, as_quaternion ? QX : HEADING, as_quaternion ? QW : HEADING);
    status = collect_poses(records, status, &rows);
    if (status == RCAL_OK)
        drop_repeated_times(&rows, &source);
    const rcal_pose *poses = rows.items;
    for (size_t i = 0; status == RCAL_OK && i < rows.count; i++) {
        if (isnan(poses[i].heading)) {
            status = RCAL_FAIL(source.error, RCAL_BAD_INPUT, "%s:%d: the quaternion is zero", source.path,
                               rows.lines[i]);
        } else if (i > 0) {
            const rcal_odometry_step step = step_between(&poses[i - 1], &poses[i]);
            status = rcal_rows_add(steps, &step, rows.lines[i], source.error);
        }
    }
    size_t count = 0;
    free(rcal_rows_release(&rows, &count));
    return status;
}

/* Reads the time and the two fields from `first` into the three members of a step. */
static rcal_status collect_steps(rcal_records *records, size_t first, rcal_rows *rows) {
    const rcal_source source = records->source;
    const rcal_value *values = records->values;
    rcal_status status = rcal_records_require(records, TIME, TIME);
    if (status == RCAL_OK)
        status = rcal_records_require(records, first, first + 1);
    while (rcal_records_next(records, &status)) {
        const rcal_odometry_step step = {values[TIME].number, values[first].number, values[first + 1].number};
        status = rcal_rows_add(rows, &step, rcal_table_line(records->table), source.error);
    }
    status = rcal_records_close(records, status);
    return status == RCAL_OK ? rcal_rows_put_in_order(rows, &source) : status;
}

static bool is_no_copy(void *item, void *last_kept, void *context) {
    const rcal_odometry_step *step = item;
    const rcal_odometry_step *last = last_kept;
    return is_later(item, last_kept, context) || step->distance != last->distance ||
           step->dheading != last->dheading;
}

static bool merge_unless_later(void *item, void *last_kept, void *context) {
    const rcal_odometry_step *step = item;
    rcal_odometry_step *last = last_kept;
    if (is_later(item, last_kept, context))
        return true;
    last->distance += step->distance;
    last->dheading += step->dheading;
    return false;
}

static rcal_status read_plain_steps(rcal_records *records, rcal_rows *rows) {
    const rcal_source source = records->source;
    const rcal_status status = collect_steps(records, DISTANCE, rows);
    if (status != RCAL_OK)
        return status;
    const rcal_tally copies = rcal_rows_filter(rows, is_no_copy, NULL);
    rcal_tally_report(&copies, source.path, "skipped", "repeating the step before", RCAL_NOTE_WARNING,
                      source.notes);
    const rcal_tally merged = rcal_rows_filter(rows, merge_unless_later, NULL);
    rcal_tally_report(&merged, source.path, "added", "with a repeated timestamp to the step before",
                      RCAL_NOTE_WARNING, source.notes);
    return RCAL_OK;
}

static rcal_status read_steps_from_speeds(rcal_records *records, rcal_speeds_at speeds_at, rcal_rows *rows) {
    static const double share_of_end[] = {
        [RCAL_SPEEDS_MEAN] = 0.5, [RCAL_SPEEDS_AT_START] = 0, [RCAL_SPEEDS_AT_END] = 1};
    const rcal_source source = records->source;
    const rcal_status status = collect_steps(records, SPEED, rows);
    if (status != RCAL_OK)
        return status;
    drop_repeated_times(rows, &source);
    rcal_odometry_step *steps = rows->items;
    const double share = share_of_end[speeds_at];
    rows->count--;
    const double period = (steps[rows->count].time - steps[0].time) / fmax(1, (double)rows->count);
    rcal_tally after_gaps = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const rcal_odometry_step start = steps[i];
        const rcal_odometry_step end = steps[i + 1];
        const double duration = end.time - start.time;
        steps[i] =
            (rcal_odometry_step){end.time, duration * (share * end.distance + (1 - share) * start.distance),
                                 duration * (share * end.dheading + (1 - share) * start.dheading)};
        if (duration > 20 * period)
            rcal_tally_add(&after_gaps, rows->lines[i + 1]);
    }
    rcal_tally_report(&after_gaps, source.path, "held the speeds across a long gap before", "of the file",
                      RCAL_NOTE_WARNING, source.notes);
    return RCAL_OK;
}

/* The first field of the form to read: the one the user mapped, or else the most direct one there is.
 * The other forms' columns are then ignored, as any other column is. */
static size_t choose_form(rcal_records *records) {
    static const struct { size_t first, last; } forms[] = {{DISTANCE, DHEADING}, {X, QW}, {SPEED, TURN_RATE}};
    size_t best = 0;
    int best_rank = 0;
    for (size_t form = 0; form < RCAL_COUNT(forms); form++) {
        int rank = has_all(records, forms[form].first, forms[form].first + 1);
        for (size_t field = forms[form].first; field <= forms[form].last; field++)
            rank += 2 * records->bindings[field].mapped;
        best = rank > best_rank ? form : best;
        best_rank = rank > best_rank ? rank : best_rank;
    }
    for (size_t field = X; field < RCAL_COUNT(fields); field++)
        if (field < forms[best].first || field > forms[best].last)
            records->bindings[field].origin = RCAL_ABSENT;
    return forms[best].first;
}

static rcal_status read_any_steps(const rcal_source *source, rcal_speeds_at speeds_at, rcal_rows *rows) {
    rcal_records records;
    const rcal_status status =
        rcal_records_open(&records, source, (rcal_schema){fields, RCAL_COUNT(fields), step_layouts});
    if (status != RCAL_OK)
        return rcal_records_close(&records, status);
    const size_t form = choose_form(&records);
    if (form == DISTANCE)
        return read_plain_steps(&records, rows);
    rcal_notes_add(source->notes, RCAL_NOTE_FINDING, "%s: the steps are worked out from its %s", source->path,
                   form == X ? "poses" : "speeds");
    return form == X ? read_steps_from_poses(&records, rows)
                     : read_steps_from_speeds(&records, speeds_at, rows);
}

rcal_status rcal_read_steps(const rcal_source *source, rcal_speeds_at speeds_at, rcal_odometry_step **steps,
                            size_t *count) {
    rcal_rows rows = {.size = sizeof(rcal_odometry_step)};
    rcal_status status = read_any_steps(source, speeds_at, &rows);
    if (status == RCAL_OK && rows.count == 0)
        status = RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s: one row makes no step", source->path);
    *steps = rcal_rows_release(&rows, count);
    return status;
}
