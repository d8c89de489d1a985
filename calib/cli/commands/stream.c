/* rangecal stream: the robot library behind a pipe. */
#include "calib/cli/filter_options.h"
#include "calib/cli/stream_line.h"
#include "data/calibration_file.h"
#include "data/json.h"
#include "data/run/beacons_file.h"
#include "data/table/csv_write.h"
#include "filter/policy.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* A line can list every beacon. Odometry is early while the ranges are no more than these. */
enum { LINE_BYTES = RCAL_MAX_BEACONS * RCAL_ID_SIZE + 256, EARLY_RANGES = 64 };

static const cli_option options[] = {
    {"policy", CLI_TEXT, "NAME", "add a column that names the beacon to ping next (default all: none)", 0, 0},
    {0}};

typedef struct {
    rcal_filter *filter;
    rcal_scheduler *scheduler; /* null without a policy */
} tracker;

/* Whether there is odometry is known only when some comes, and a filter that waited for it would take the
 * robot to stand still. So one without odometry answers until then. */
typedef struct {
    const cli_arguments *arguments;
    rcal_run site;
    tracker coasting, driven;
    size_t lines, ranges, steps, skipped;
    rcal_estimate last;
    size_t ping; /* the advice since the last range, or SIZE_MAX */
} stream;

static tracker *in_charge(stream *self) {
    return self->steps > 0 ? &self->driven : &self->coasting;
}

static rcal_status make_tracker(tracker *made, const rcal_calibration *calibration, const rcal_run *site,
                                const rcal_filter_options *settings, rcal_policy policy, rcal_error *error) {
    const rcal_status status =
        rcal_filter_create(&made->filter, calibration, site->beacons, site->beacon_count, settings, error);
    if (status != RCAL_OK || policy == RCAL_POLICY_ALL)
        return status;
    return rcal_scheduler_create(&made->scheduler, made->filter, policy, error);
}

static cli_exit prepare(stream *self) {
    const cli_arguments *arguments = self->arguments;
    rcal_filter_options settings;
    const int policy = cli_choose("policy", cli_text(arguments, "policy", rcal_policy_names[RCAL_POLICY_ALL]),
                                  rcal_policy_names, RCAL_POLICY_COUNT);
    if (policy < 0 || !cli_read_filter_options(arguments, &settings))
        return CLI_BAD_USAGE;
    rcal_calibration_file file;
    rcal_notes notes = {0};
    rcal_error error;
    rcal_status status = rcal_calibration_file_read(arguments->operands[0], &file, &error);
    if (status == RCAL_OK)
        status = rcal_beacons_read(arguments->operands[1], &self->site, &notes, &error);
    const bool usable =
        status != RCAL_OK || cli_hide_beacons(arguments, self->site.beacons, self->site.beacon_count);
    if (status == RCAL_OK && usable) {
        cli_note_beacons(&file.calibration, self->site.beacons, self->site.beacon_count, &notes);
        status = make_tracker(&self->driven, &file.calibration, &self->site, &settings, (rcal_policy)policy,
                              &error);
    }
    settings.odometry = false;
    if (status == RCAL_OK && usable)
        status = make_tracker(&self->coasting, &file.calibration, &self->site, &settings, (rcal_policy)policy,
                              &error);
    cli_print_warnings(&notes);
    rcal_notes_free(&notes);
    rcal_calibration_file_free(&file);
    if (!usable)
        return CLI_BAD_USAGE;
    return status == RCAL_OK ? CLI_DONE : cli_fail(&error);
}

static void report_pose(stream *self, double time, const size_t *candidates, size_t count) {
    const tracker *current = in_charge(self);
    const rcal_estimate *pose = &self->last;
    self->last = rcal_filter_estimate(current->filter, time);
    if (current->scheduler && count > 0)
        self->ping =
            candidates[rcal_scheduler_choose(current->scheduler, current->filter, time, candidates, count)];
    else if (current->scheduler && self->ping == SIZE_MAX)
        self->ping =
            rcal_scheduler_choose(current->scheduler, current->filter, time, NULL, self->site.beacon_count);
    if (self->arguments->json)
        return;
    const double cells[] = {time,
                            pose->x,
                            pose->y,
                            pose->heading,
                            sqrt(pose->covariance[0][0]),
                            sqrt(pose->covariance[1][1]),
                            pose->covariance[0][1],
                            pose->lost,
                            pose->ambiguous};
    rcal_csv_write_numbers(stdout, cells, RCAL_COUNT(cells), current->scheduler ? ',' : '\n');
    if (current->scheduler)
        rcal_csv_write_text(stdout, self->site.beacons[self->ping].id, '\n');
}

/* The filter with odometry has heard only the early ranges, so late odometry starts from the other's place.
 */
static void hand_over(stream *self) {
    const rcal_estimate *last = &self->last;
    const rcal_filter_options *settings = rcal_filter_settings(self->driven.filter);
    const rcal_start start = {last->lost || last->ambiguous ? NAN : last->x, last->y, NAN,
                              sqrt(last->covariance[0][0] + last->covariance[1][1]), NAN};
    rcal_filter_reset(self->driven.filter, &start, settings->seed, settings->stream);
}

static rcal_status take_step(stream *self, const cli_stream_line *line, rcal_error *error) {
    if (self->steps == 0 && self->ranges > EARLY_RANGES)
        hand_over(self);
    rcal_filter_odometry(self->driven.filter, line->time, line->distance, line->dheading);
    if (rcal_filter_rejection(self->driven.filter) == RCAL_REJECTED_INVALID)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the step is too large to be real");
    self->steps++;
    return RCAL_OK;
}

static rcal_status take_range(stream *self, const cli_stream_line *line, rcal_error *error) {
    rcal_filter *filter = in_charge(self)->filter;
    rcal_filter_range(filter, line->time, line->beacons[0], line->range);
    if (rcal_filter_rejection(filter) == RCAL_REJECTED_INVALID)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the range or its time is too large to be real");
    if (++self->ranges <= EARLY_RANGES && self->steps == 0)
        rcal_filter_range(self->driven.filter, line->time, line->beacons[0], line->range);
    self->ping = SIZE_MAX;
    report_pose(self, line->time + rcal_filter_calibration(filter)->mean.time_offset, NULL, 0);
    return RCAL_OK;
}

static rcal_status take_line(stream *self, char *text, rcal_error *error) {
    if (!strchr(text, '\n') && !feof(stdin)) {
        for (int c = 0; c != '\n' && c != EOF;)
            c = getchar();
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "the line is not text of at most %d bytes", LINE_BYTES - 2);
    }
    cli_stream_line line;
    const rcal_status status = cli_parse_stream_line(text, &self->site, &line, error);
    if (status != RCAL_OK || line.kind == CLI_LINE_BLANK)
        return status;
    if (line.kind != CLI_LINE_POSE)
        return (line.kind == CLI_LINE_RANGE ? take_range : take_step)(self, &line, error);
    report_pose(self, line.time, line.beacons, line.beacon_count);
    return RCAL_OK;
}

static json_t *summary_json(const stream *self) {
    json_t *object = json_object();
    rcal_json_set_count(object, "ranges", self->ranges);
    rcal_json_set_count(object, "steps", self->steps);
    rcal_json_set_count(object, "skipped_lines", self->skipped);
    json_t *pose = rcal_json_child(object, "pose");
    rcal_json_set_number(pose, "time", self->last.time);
    rcal_json_set_number(pose, "x", self->last.x);
    rcal_json_set_number(pose, "y", self->last.y);
    rcal_json_set_number(pose, "heading", self->last.heading);
    rcal_json_set(pose, "lost", json_boolean(self->last.lost));
    rcal_json_set(pose, "ambiguous", json_boolean(self->last.ambiguous));
    return object;
}

/* A bad line must not stop a moving robot, so it is reported at once and fails the command only at the end.
 */
static cli_exit follow(stream *self) {
    char text[LINE_BYTES];
    rcal_error cause, error;
    if (!self->arguments->json)
        printf("time,x,y,heading,sd_x,sd_y,cov_xy,lost,ambiguous%s\n", self->driven.scheduler ? ",ping" : "");
    while (fflush(stdout) == 0 && fgets(text, sizeof text, stdin)) {
        self->lines++;
        if (take_line(self, text, &cause) == RCAL_OK)
            continue;
        self->skipped++;
        rcal_error_set(&error, "stdin:%zu: %s; the line is skipped", self->lines, cause.message);
        cli_fail(&error);
    }
    if (ferror(stdin) || ferror(stdout)) {
        rcal_error_set(&error, "%s: %s", ferror(stdin) ? "stdin" : "stdout", strerror(errno));
        return cli_fail(&error);
    }
    const cli_exit outcome = self->arguments->json ? cli_print_json(summary_json(self)) : CLI_DONE;
    return self->skipped > 0 ? CLI_FAILED : outcome;
}

static cli_exit run_stream(const cli_arguments *arguments) {
    stream self = {.arguments = arguments,
                   .last = {.time = NAN, .x = NAN, .y = NAN, .heading = NAN, .lost = true},
                   .ping = SIZE_MAX};
    cli_exit outcome = prepare(&self);
    if (outcome == CLI_DONE)
        outcome = follow(&self);
    rcal_scheduler_free(self.coasting.scheduler);
    rcal_scheduler_free(self.driven.scheduler);
    rcal_filter_free(self.coasting.filter);
    rcal_filter_free(self.driven.filter);
    rcal_run_free(&self.site);
    return outcome;
}

const cli_command cli_command_stream = {
    .name = "stream",
    .operands = "CALIBRATION BEACONS.csv",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "read measurements on stdin and write poses on stdout, as they come",
    .description =
        "Each line of input is `odometry TIME DISTANCE DHEADING`, `range TIME BEACON RANGE` or `pose TIME "
        "[BEACON...]`, with spaces or commas between the fields. Each range and each pose line is answered "
        "at once "
        "by a row of a track. Until odometry comes, the robot is tracked at constant velocity.\n\nWith "
        "--policy a "
        "row also names the beacon to ping next, from those that a pose line lists, or else from all. A bad "
        "line "
        "is reported and skipped, and makes the exit status 1. With --json there are no rows, only a summary "
        "at "
        "the end.",
    .options = {options, cli_start_options, cli_filter_options},
    .run = run_stream};
