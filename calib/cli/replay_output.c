#include "calib/cli/replay_output.h"

#include "calib/cli/score_output.h"
#include "calib/cli/track_output.h"
#include "data/json.h"
#include "data/run/track_file.h"
#include "data/run_file.h"
#include "filter/replay/track.h"

#include <math.h>
#include <stdlib.h>

static void write_track(FILE *stream, const rcal_replay_track *track) {
    const bool height = track->z_variances != NULL;
    cli_write_track_header(stream, false, height);
    for (size_t i = 0; i < track->count; i++) {
        const rcal_pose *pose = &track->poses[i];
        const double *covariance = track->covariances[i];
        const rcal_estimate row = {
            .time = pose->time,
            .x = pose->x,
            .y = pose->y,
            .heading = pose->heading,
            .covariance = {{covariance[0], covariance[1]}, {covariance[1], covariance[2]}},
            .lost = track->flags[i] & RCAL_ROW_LOST,
            .ambiguous = track->flags[i] & RCAL_ROW_AMBIGUOUS,
            .z = pose->z,
            .sd_z = height ? sqrt(track->z_variances[i]) : NAN};
        cli_write_track_row(stream, &row, NULL, height);
    }
}

/* A beacon that has not settled stays unsurveyed, so that the next run does not trust a guess. */
static void write_map(FILE *stream, const rcal_replay_evidence *replay) {
    rcal_filter *filter = replay->filter;
    static const char *const names[] = {"sd_x", "sd_y", "cov_xy"};
    const size_t count = rcal_filter_beacon_count(filter);
    rcal_beacon *beacons = cli_allocated(malloc(count * sizeof *beacons));
    double(*extra)[RCAL_COUNT(names)] = cli_allocated(malloc(count * sizeof *extra));
    for (size_t j = 0; j < count; j++) {
        rcal_mapped_beacon mapped;
        beacons[j] = *rcal_filter_beacon(filter, j);
        extra[j][0] = extra[j][1] = extra[j][2] = NAN;
        if (!rcal_track_mapped(replay->track, filter, j, &mapped) || !mapped.settled)
            continue;
        beacons[j].x = mapped.x;
        beacons[j].y = mapped.y;
        extra[j][0] = sqrt(mapped.xx);
        extra[j][1] = sqrt(mapped.yy);
        extra[j][2] = mapped.xy;
    }

    rcal_beacons_write(stream, beacons, count, names, (const double *)extra, RCAL_COUNT(names));
    free(beacons);
    free(extra);
}

static void write_animation(cli_call *call, FILE *stream, const rcal_replay_evidence *replay) {
    rcal_page *page = rcal_report_replay(replay);
    cli_require(call, rcal_page_draw(page, RCAL_SVG, &call->error));
    rcal_image image = {0};
    for (size_t i = 0; image.format != RCAL_GIF; i++)
        if (!rcal_page_image(page, i, &image))
            cli_fail(call, "the replay is too short to animate");
    fwrite(image.bytes, 1, image.size, stream);
    rcal_page_free(page);
}

void cli_write_replay(cli_call *call, const rcal_replay_evidence *replay) {
    enum { TRACK, TUM, MAP, GIF, FILES };
    static const char *const options[FILES] = {"output", "tum", "map", "gif"};
    FILE *streams[FILES] = {NULL};
    rcal_output output = {0};
    for (int k = 0; k < FILES; k++)
        if (cli_given(call, options[k]))
            cli_require(
                call, rcal_output_add(&output, cli_text(call, options[k], NULL), &streams[k], &call->error));
    if (streams[TRACK])
        write_track(streams[TRACK], replay->track);
    if (streams[TUM])
        rcal_track_write_tum(streams[TUM], replay->track->poses, replay->track->count);
    if (streams[MAP])
        write_map(streams[MAP], replay);
    if (streams[GIF])
        write_animation(call, streams[GIF], replay);
    cli_require(call, rcal_output_finish(&output, RCAL_OK, &call->error));
}

static size_t rows_flagged(const rcal_replay_track *track, unsigned flag) {
    size_t count = 0;
    for (size_t i = 0; i < track->count; i++)
        count += (track->flags[i] & flag) != 0;
    return count;
}

/* How far the map is from beacons.csv; NaN for a beacon that it leaves unsurveyed. */
static double map_error(const rcal_mapped_beacon *mapped, const rcal_beacon *surveyed) {
    return hypot(mapped->x - surveyed->x, mapped->y - surveyed->y);
}

static void print_map(const rcal_replay_evidence *replay) {
    bool headed = false;
    for (size_t j = 0; j < replay->run->beacon_count; j++) {
        const rcal_beacon *beacon = &replay->run->beacons[j];
        rcal_mapped_beacon mapped;
        if (!rcal_track_mapped(replay->track, replay->filter, j, &mapped))
            continue;
        if (!headed)
            printf("\n%-12s %13s %13s %8s %8s\n", "mapped (m)", "x", "y", "sd_x", "sd_y");
        headed = true;
        printf("%-12s %13.3f %13.3f %8.3f %8.3f", beacon->id, mapped.x, mapped.y, sqrt(mapped.xx),
               sqrt(mapped.yy));
        if (!isnan(beacon->x))
            printf("  %.3f from its survey", map_error(&mapped, beacon));
        puts(mapped.settled ? "" : "  (not settled)");
    }
}

void cli_print_replay(const rcal_replay_evidence *replay) {
    const rcal_replay_track *track = replay->track;
    const rcal_filter_options *settings = rcal_filter_settings(replay->filter);
    const size_t last = track->count - 1;
    printf("%s %zu ranges ", replay->smoothed ? "Smoothed" : "Filtered", track->ranges_used);
    if (settings->odometry)
        printf("and %zu odometry steps", track->steps_used);
    else
        printf("at constant velocity");
    printf(" over %.1f s (engine %s, policy %s).\n", track->poses[last].time - track->start,
           rcal_engine_name(settings->engine), replay->policy);
    printf("It ends at (%.3f, %.3f) m, sd (%.3f, %.3f), heading %.3f rad", track->poses[last].x,
           track->poses[last].y, sqrt(track->covariances[last][0]), sqrt(track->covariances[last][2]),
           track->poses[last].heading);
    if (track->z_variances)
        printf(", z %.3f m with sd %.3f", track->poses[last].z, sqrt(track->z_variances[last]));
    if (settings->odometry)
        printf(", gyro bias %.3f deg/s", track->gyro_biases[last] * RCAL_DEGREES);
    printf(".\nOf %zu rows it was lost in %zu and ambiguous in %zu.\n", track->count,
           rows_flagged(track, RCAL_ROW_LOST), rows_flagged(track, RCAL_ROW_AMBIGUOUS));
    print_map(replay);
    if (replay->score) {
        putchar('\n');
        cli_print_score(replay->score);
    }
}

static void set_map(json_t *beacons, const rcal_replay_evidence *replay) {
    for (size_t j = 0; j < replay->run->beacon_count; j++) {
        rcal_mapped_beacon mapped;
        if (!rcal_track_mapped(replay->track, replay->filter, j, &mapped))
            continue;
        json_t *beacon = rcal_json_child(beacons, replay->run->beacons[j].id);
        rcal_json_set_number(beacon, "x", mapped.x);
        rcal_json_set_number(beacon, "y", mapped.y);
        rcal_json_set_number(beacon, "sd_x", sqrt(mapped.xx));
        rcal_json_set_number(beacon, "sd_y", sqrt(mapped.yy));
        rcal_json_set_number(beacon, "cov_xy", mapped.xy);
        rcal_json_set(beacon, "settled", json_boolean(mapped.settled));
        rcal_json_set_number(beacon, "error_m", map_error(&mapped, &replay->run->beacons[j]));
    }
}

json_t *cli_replay_json(const rcal_replay_evidence *replay) {
    const rcal_replay_track *track = replay->track;
    const rcal_filter_options *settings = rcal_filter_settings(replay->filter);
    const size_t last = track->count - 1;
    json_t *object = json_object();
    rcal_json_set_text(object, "engine", rcal_engine_name(settings->engine));
    rcal_json_set_text(object, "policy", replay->policy);
    rcal_json_set_text(object, "motion", settings->odometry ? "odometry" : "constant-velocity");
    rcal_json_set_count(object, "dimensions", track->z_variances ? 3 : 2);
    rcal_json_set(object, "smoothed", json_boolean(replay->smoothed));
    rcal_json_set_count(object, "rows", track->count);
    rcal_json_set_count(object, "ranges", track->ranges_used);
    rcal_json_set_count(object, "odometry_steps", track->steps_used);
    rcal_json_set_count(object, "lost_rows", rows_flagged(track, RCAL_ROW_LOST));
    rcal_json_set_count(object, "ambiguous_rows", rows_flagged(track, RCAL_ROW_AMBIGUOUS));
    rcal_json_set_number(object, "gyro_bias_deg_s", track->gyro_biases[last] * RCAL_DEGREES);
    json_t *end = rcal_json_child(object, "end");
    rcal_json_set_number(end, "time", track->poses[last].time);
    rcal_json_set_number(end, "x", track->poses[last].x);
    rcal_json_set_number(end, "y", track->poses[last].y);
    rcal_json_set_number(end, "heading", track->poses[last].heading);
    if (track->z_variances)
        rcal_json_set_number(end, "z", track->poses[last].z);
    rcal_json_set(object, "screening", cli_intake_json(replay->filter));
    set_map(rcal_json_child(object, "beacons"), replay);
    rcal_json_set(object, "score", replay->score ? cli_score_json(replay->score) : json_null());
    rcal_json_set(object, "notes", rcal_json_notes(replay->notes));
    return object;
}
