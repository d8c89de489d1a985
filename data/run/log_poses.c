/* Reads poses: the truth, anyone's track, and odometry that was logged as poses. */
#include "data/run/logs.h"

#include "data/run/bodies.h"
#include "model/numeric/vector.h"
#include "model/truth/truth.h"

#include <math.h>

enum { SD = POSE_FIELDS, SD_X, SD_Y, TRUTH_FIELDS, COV_XY = TRUTH_FIELDS, SD_Z, TRACK_FIELDS };
static const rcal_field fields[] = {RCAL_POSE_FIELDS,
                                    {"sd", RCAL_QUANTITY_LENGTH, "sd"},
                                    {"sd_x", RCAL_QUANTITY_LENGTH, "sdx stdx sigmax"},
                                    {"sd_y", RCAL_QUANTITY_LENGTH, "sdy stdy sigmay"},
                                    {"cov_xy", RCAL_QUANTITY_PLAIN, "covxy"},
                                    {"sd_z", RCAL_QUANTITY_LENGTH, "sdz stdz sigmaz"}};

/* A fourth column could be z or the heading, so four are never guessed. */
static const rcal_column_layout layouts[] = {{8, RCAL_TUM_MAPPING, true}, {3, "time=1,x=2,y=3", false}, {0}};

rcal_status rcal_position_sd(const rcal_records *records, size_t first, double *sd) {
    /* In a run an sd of 0 means that none was given, so an exact position gets one far below any radio's. */
    const double exact = 1e-4;
    const rcal_value *values = records->values + first;
    if (values[0].number < 0)
        return rcal_records_fail(records, "sd is negative");
    const double x = values[1].number;
    const double y = values[2].number;
    const double given = isnan(values[0].number) ? sqrt((x * x + y * y) / 2) : values[0].number;
    *sd = !isfinite(given) ? 0 : given == 0 ? exact : given;
    return RCAL_OK;
}

/* The heading is the direction of the body's x axis, unless it has a column of its own. */
static void take_orientation(const rcal_value *values, rcal_pose *pose) {
    const double x = values[POSE_QX].number;
    const double y = values[POSE_QY].number;
    const double z = values[POSE_QZ].number;
    const double w = values[POSE_QW].number;
    const double length = sqrt(x * x + y * y + z * z + w * w);
    pose->heading = values[POSE_HEADING].number;
    if (!isnormal(length))
        return;
    /* One that has unit length to rounding keeps its digits, so that a run reads back as it was written. */
    const double scale = fabs(length - 1) < 1e-15 ? 1 : length;
    pose->qx = x / scale;
    pose->qy = y / scale;
    pose->qz = z / scale;
    pose->qw = w / scale;
    if (isnan(pose->heading))
        pose->heading = atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z);
}

/* A level robot may log qz and qw alone. */
static void settle_quaternion_columns(rcal_records *records) {
    bool has[4];
    for (size_t i = 0; i < 4; i++)
        has[i] = rcal_records_has(records, POSE_QX + i);
    if (!has[0] && !has[1] && has[2] && has[3])
        records->values[POSE_QX].number = records->values[POSE_QY].number = 0;
    else if (has[0] != has[1] || has[1] != has[2] || has[2] != has[3])
        rcal_notes_add(records->source.notes, RCAL_NOTE_WARNING,
                       "%s: ignored the quaternion, which lacks one of the columns qx, qy, qz and qw",
                       records->source.path);
}

/* Merged, the poses of two bodies are neither's. A run's own files are read whatever their other
 * columns say. */
static rcal_status check_one_body(const rcal_bodies *bodies, const rcal_records *records) {
    const rcal_source *source = &records->source;
    char column[RCAL_ITEM_SIZE];
    char condition[RCAL_ITEM_SIZE];
    if (!rcal_bodies_describe(bodies, records, column, condition))
        return RCAL_OK;
    rcal_error cause;
    rcal_error_set(&cause,
                   "%s: %s tells apart poses that are not one body's; import one, as with --%s-where '%s'",
                   source->path, column, records->schema.fields == fields ? "truth" : "odometry", condition);
    if (!source->is_run)
        return RCAL_FAIL(source->error, RCAL_BAD_INPUT, "%s", cause.message);
    rcal_notes_add(source->notes, RCAL_NOTE_WARNING, "%s", cause.message);
    return RCAL_OK;
}

/* With no header, w may come first. Taken for qx, it has a level body roll over as it turns. */
static rcal_status check_quaternion_order(const rcal_source *source, const rcal_rows *rows) {
    double upright = 0;
    double upright_if_first = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const rcal_pose *pose = (const rcal_pose *)((const char *)rows->items + i * rows->size);
        upright += 1 - 2 * (pose->qx * pose->qx + pose->qy * pose->qy);
        upright_if_first += 1 - 2 * (pose->qy * pose->qy + pose->qz * pose->qz);
    }
    if (upright_if_first < 0.9 * (double)rows->count || upright > 0.9 * upright_if_first)
        return RCAL_OK;
    return RCAL_FAIL(
        source->error, RCAL_BAD_INPUT,
        "%s: there is no header, and the body is level only if the quaternion starts with w, unlike "
        "TUM's; give the mapping time=1,x=2,y=3,z=4,qw=5,qx=6,qy=7,qz=8, or else " RCAL_TUM_MAPPING,
        source->path);
}

/* The rows are track points, or the poses that those begin with. */
rcal_status rcal_collect_poses(rcal_records *records, rcal_rows *rows) {
    const rcal_source *source = &records->source;
    const rcal_value *values = records->values;
    const bool has_sds = records->schema.fields == fields;
    const bool is_track = rows->size == sizeof(rcal_track_point);
    settle_quaternion_columns(records);
    RCAL_TRY(rcal_records_require(records, POSE_TIME, POSE_Y));
    RCAL_AUTO(rcal_bodies) bodies = {0};
    rcal_status status = RCAL_OK;
    while (rcal_records_next(records, &status)) {
        rcal_track_point point = {.pose = {.time = values[POSE_TIME].number,
                                           .x = values[POSE_X].number,
                                           .y = values[POSE_Y].number,
                                           .z = values[POSE_Z].number}};
        take_orientation(values, &point.pose);
        if (has_sds)
            RCAL_TRY(rcal_position_sd(records, SD, &point.pose.sd));
        if (is_track)
            point = (rcal_track_point){point.pose, values[SD_X].number, values[SD_Y].number,
                                       values[COV_XY].number, values[SD_Z].number};
        RCAL_TRY(rcal_rows_add(rows, &point, rcal_table_line(records->table), source->error));
        if (!is_track)
            RCAL_TRY(rcal_bodies_watch(&bodies, records, point.pose.x, point.pose.y));
    }
    RCAL_TRY(status);
    RCAL_TRY(check_one_body(&bodies, records));
    RCAL_TRY(rcal_rows_finish(rows, records));
    const bool order_is_assumed =
        !source->is_run && !source->y_up && !source->mapping && !rcal_table_has_header(records->table);
    return order_is_assumed ? check_quaternion_order(source, rows) : RCAL_OK;
}

static rcal_status read_poses(const rcal_source *source, size_t field_count, rcal_rows *rows) {
    RCAL_AUTO(rcal_records) records = {0};
    RCAL_TRY(rcal_records_open(&records, source, (rcal_schema){fields, field_count, layouts}));
    if (source->y_up) {
        rcal_records_turn_y_up(&records, POSE_Y);
        rcal_records_turn_y_up(&records, POSE_QY);
    }
    return rcal_collect_poses(&records, rows);
}

static double *member_of(void *pose, size_t field) {
    return field == POSE_Z ? &((rcal_pose *)pose)->z : &((rcal_pose *)pose)->heading;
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
    if (2 * present.count > rows->count) {
        const rcal_tally blanks = rcal_rows_filter(rows, has_member, &field);
        rcal_tally_warn(&blanks, source, "skipped # where %s is empty or not finite", fields[field].name);
        return;
    }
    for (size_t i = 0; i < rows->count; i++)
        *member_of(&poses[i], field) = absent;
    rcal_tally_warn(&present, source, "ignored %s, which is given in only # of the file", fields[field].name);
}

/* Leaves a quaternion in every row or in none. A row with only a heading is taken as level. */
static void settle_quaternions(rcal_pose *poses, size_t count) {
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= rcal_pose_is_oriented(&poses[i]);
    for (rcal_pose *pose = poses; any && pose < poses + count; pose++)
        if (isnan(pose->heading)) {
            pose->qx = pose->qy = pose->qz = pose->qw = 0;
        } else if (!rcal_pose_is_oriented(pose)) {
            pose->qz = sin(pose->heading / 2);
            pose->qw = cos(pose->heading / 2);
        }
}

rcal_status rcal_read_truth(const rcal_source *source, rcal_pose **poses, size_t *count) {
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_pose)};
    RCAL_TRY(read_poses(source, TRUTH_FIELDS, &rows));
    settle_optional(&rows, POSE_Z, 0, source);
    settle_optional(&rows, POSE_HEADING, NAN, source);
    settle_quaternions(rows.items, rows.count);
    const rcal_tally repeats = rcal_rows_filter(&rows, rcal_row_is_later, NULL);
    rcal_tally_warn(&repeats, source, "skipped # with a repeated timestamp, keeping the first of each");
    *poses = rcal_rows_release(&rows, count);
    return RCAL_OK;
}

rcal_status rcal_track_read(const char *path, rcal_track_point **points, size_t *count, rcal_notes *notes,
                            rcal_error *error) {
    *points = NULL;
    *count = 0;
    const rcal_source source = {.path = path, .is_run = true, .notes = notes, .error = error};
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_track_point)};
    RCAL_TRY(read_poses(&source, TRACK_FIELDS, &rows));
    *points = rcal_rows_release(&rows, count);
    for (rcal_track_point *point = *points; point < *points + *count; point++) {
        point->pose.z = rcal_known_or(point->pose.z, 0);
        point->cov_xy = rcal_known_or(point->cov_xy, 0);
    }
    return RCAL_OK;
}
