/* rangecal stream: the robot library behind a pipe. */
#include "calib/cli/filter_options.h"
#include "calib/cli/stream_line.h"
#include "calib/cli/track_output.h"
#include "data/json.h"
#include "filter/setup.h"
#include "model/kind.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A line can list every beacon. */
enum { LINE_BYTES = RCAL_MAX_BEACONS * RCAL_ID_SIZE + 256, BACKLOG = 4096 };

static const cli_option options[] = {
    {"policy", CLI_TEXT, "NAME", "add a column that names the beacon to ping next (default all: none)"},
    {"odometry", CLI_FLAG, NULL, "odometry will come, so do not track at constant velocity until then"},
    {0}};

typedef struct {
    cli_call *call;
    cli_inputs inputs;
    rcal_filter_options settings;
    rcal_policy policy;
    char tags[RCAL_MAX_TAGS][RCAL_ID_SIZE]; /* the calibration's, or else the first that a line names */
    rcal_filter *filter;
    rcal_scheduler *scheduler; /* null without a policy */
    rcal_range *backlog;       /* the first measurements, until odometry comes */
    rcal_intake_counts noted;
    size_t lines, ranges, steps, skipped;
    rcal_estimate last;
    size_t ping; /* the advice since the last range, or SIZE_MAX */
} stream;

static rcal_status create_filter(const stream *self, const rcal_filter_options *settings,
                                 rcal_filter **filter, rcal_error *error) {
    const rcal_run *site = &self->inputs.run;
    const rcal_calibration *calibration = &self->inputs.file.calibration;
    RCAL_TRY(rcal_setup_check_beacons(calibration, site->beacons, site->beacon_count, settings, "",
                                      self->call->operands[1], error));
    return rcal_filter_create(filter, calibration, site->beacons, site->beacon_count, settings, error);
}

/* On failure the last filter stays. */
static rcal_status replace_filter(stream *self, const rcal_filter_options *settings, rcal_error *error) {
    rcal_filter *filter = NULL;
    rcal_scheduler *scheduler = NULL;
    rcal_status status = create_filter(self, settings, &filter, error);
    if (status == RCAL_OK && self->policy != RCAL_POLICY_ALL)
        status = rcal_scheduler_create(&scheduler, filter, self->policy, error);
    rcal_filter_free(status == RCAL_OK ? self->filter : filter);
    if (status != RCAL_OK)
        return status;
    rcal_scheduler_free(self->scheduler);
    self->filter = filter;
    self->scheduler = scheduler;
    self->settings = *settings;
    return RCAL_OK;
}

static void prepare(stream *self) {
    cli_call *call = self->call;
    rcal_filter_options settings;
    self->policy = cli_parse_policy(cli_text(call, "policy", "all"));
    cli_read_filter_options(call, &settings);
    self->inputs = cli_read_inputs(call, 0, 0, &settings);
    const rcal_calibration *calibration = &self->inputs.file.calibration;
    for (size_t k = 0; k < calibration->tag_count && k < RCAL_MAX_TAGS; k++)
        memcpy(self->tags[settings.tag_count++], calibration->tags[k].id, RCAL_ID_SIZE);
    settings.tags = settings.tag_count ? (const char(*)[RCAL_ID_SIZE])self->tags : NULL;
    settings.odometry = cli_given(call, "odometry");
    cli_warn(call);
    self->backlog = cli_allocated(malloc(BACKLOG * sizeof *self->backlog));
    cli_require(call, replace_filter(self, &settings, &call->error));
}

static bool tracks_height(const stream *self) {
    return rcal_filter_settings(self->filter)->dimensions == 3;
}

static void report_pose(stream *self, double time, const size_t *candidates, size_t count) {
    const rcal_run *site = &self->inputs.run;
    self->last = rcal_filter_estimate(self->filter, time);
    if (self->scheduler && count > 0)
        self->ping =
            candidates[rcal_scheduler_choose(self->scheduler, self->filter, time, candidates, count)];
    else if (self->scheduler && self->ping == SIZE_MAX)
        self->ping = rcal_scheduler_choose(self->scheduler, self->filter, time, NULL, site->beacon_count);
    if (!self->call->json)
        cli_write_track_row(stdout, &self->last, self->scheduler ? site->beacons[self->ping].id : NULL,
                            tracks_height(self));
}

/* Only its coming shows that there is odometry. A filter for it then catches up on the backlog, so that later
 * rows are a replay's. When that has overflowed it starts from the last position. */
static rcal_status begin_odometry(stream *self, rcal_error *error) {
    rcal_filter_options settings = self->settings;
    settings.odometry = true;
    RCAL_TRY(replace_filter(self, &settings, error));
    const rcal_estimate *last = &self->last;
    const rcal_start start = {last->lost || last->ambiguous ? NAN : last->x, last->y, NAN,
                              sqrt(last->covariance[0][0] + last->covariance[1][1]), NAN};
    if (self->ranges > BACKLOG)
        rcal_filter_reset(self->filter, &start, settings.seed, settings.stream);
    for (size_t i = 0; self->ranges <= BACKLOG && i < self->ranges; i++)
        rcal_filter_measure(self->filter, &self->backlog[i]);
    return RCAL_OK;
}

static rcal_status take_step(stream *self, const rcal_odometry_step *step, rcal_error *error) {
    if (!self->settings.odometry)
        RCAL_TRY(begin_odometry(self, error));
    if (!rcal_filter_step(self->filter, step) &&
        rcal_filter_intake_counts(self->filter)->latest == RCAL_REJECTED_INVALID)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the step is too large to be real");
    self->steps++;
    return RCAL_OK;
}

static rcal_status find_tag(stream *self, const char *id, short *tag, rcal_error *error) {
    const size_t known = self->settings.tag_count;
    if (!id)
        return known < 2 ? RCAL_OK
                         : RCAL_FAIL(error, RCAL_BAD_INPUT, "the tag is missing, and the calibration has %zu",
                                     known);
    if (!self->tags[0][0])
        snprintf(self->tags[0], RCAL_ID_SIZE, "%s", id);
    for (*tag = 0; *tag < RCAL_MAX_TAGS; ++*tag)
        if (strcmp(self->tags[*tag], id) == 0)
            return RCAL_OK;
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "tag '%.*s' is not among the calibration's", RCAL_ID_SIZE, id);
}

/* Creation is what names a filter or a layout that cannot take them. */
static rcal_status allow_differences(stream *self, rcal_error *error) {
    rcal_filter_options settings = self->settings;
    settings.differences = true;
    if (self->ranges + self->steps == 0)
        return replace_filter(self, &settings, error);
    rcal_filter *trial = NULL;
    const rcal_status status = create_filter(self, &settings, &trial, error);
    rcal_filter_free(trial);
    self->settings.differences = status == RCAL_OK;
    return status;
}

/* One that the filter screens out still gets its row, since the program at the other end may be waiting. */
static rcal_status take_measurement(stream *self, const cli_stream_line *line, rcal_error *error) {
    rcal_range row = line->measurement;
    row.line = (int)(self->lines % INT_MAX);
    RCAL_TRY(find_tag(self, line->tag, &row.tag, error));
    if (!rcal_is_distance(row.kind) && !self->settings.differences)
        RCAL_TRY(allow_differences(self, error));
    if (!rcal_filter_measure(self->filter, &row) &&
        rcal_filter_intake_counts(self->filter)->latest == RCAL_REJECTED_INVALID)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the measurement or its time is too large to be real");
    if (self->ranges < BACKLOG)
        self->backlog[self->ranges] = row;
    self->ranges++;
    self->ping = SIZE_MAX;
    report_pose(self, row.time + self->inputs.file.calibration.mean.time_offset, NULL, 0);
    return RCAL_OK;
}

static rcal_status take_line(stream *self, char *text, rcal_error *error) {
    if (!strchr(text, '\n') && !feof(stdin)) {
        for (int c = 0; c != '\n' && c != EOF;)
            c = getchar();
        return RCAL_FAIL(error, RCAL_PAST_LIMIT, "the line is not text of at most %d bytes", LINE_BYTES - 2);
    }
    cli_stream_line line;
    RCAL_TRY(cli_parse_stream_line(text, &self->inputs.run, &line, error));
    if (line.kind == CLI_LINE_BLANK)
        return RCAL_OK;
    if (line.kind == CLI_LINE_ODOMETRY)
        return take_step(self, &line.step, error);
    if (line.kind != CLI_LINE_POSE)
        return take_measurement(self, &line, error);
    report_pose(self, line.time, line.candidates, line.candidate_count);
    return RCAL_OK;
}

static void warn_of_intake(stream *self, const rcal_intake_counts *noted) {
    cli_note_intake(self->filter, noted, &self->call->notes);
    cli_warn(self->call);
    self->noted = *rcal_filter_intake_counts(self->filter);
}

static json_t *summary_json(const stream *self) {
    json_t *object = json_object();
    rcal_json_set_count(object, "ranges", self->ranges);
    rcal_json_set_count(object, "steps", self->steps);
    rcal_json_set_count(object, "skipped_lines", self->skipped);
    rcal_json_set(object, "screening", cli_intake_json(self->filter));
    json_t *pose = rcal_json_child(object, "pose");
    rcal_json_set_number(pose, "time", self->last.time);
    rcal_json_set_number(pose, "x", self->last.x);
    rcal_json_set_number(pose, "y", self->last.y);
    if (tracks_height(self))
        rcal_json_set_number(pose, "z", self->last.z);
    rcal_json_set_number(pose, "heading", self->last.heading);
    rcal_json_set(pose, "lost", json_boolean(self->last.lost));
    rcal_json_set(pose, "ambiguous", json_boolean(self->last.ambiguous));
    return object;
}

/* A bad line must not stop a moving robot, so it is reported at once and fails the command only at
 * the end. */
static cli_exit follow(stream *self) {
    char text[LINE_BYTES];
    rcal_error cause, error;
    if (!self->call->json)
        cli_write_track_header(stdout, self->scheduler != NULL, tracks_height(self));
    while (fflush(stdout) == 0 && fgets(text, sizeof text, stdin)) {
        self->lines++;
        if (take_line(self, text, &cause) == RCAL_OK) {
            warn_of_intake(self, &self->noted);
            continue;
        }
        self->skipped++;
        self->noted = *rcal_filter_intake_counts(self->filter);
        rcal_error_set(&error, "stdin:%zu: %s; the line is skipped", self->lines, cause.message);
        cli_print_error(error.message);
    }
    if (ferror(stdin) || ferror(stdout))
        cli_fail(self->call, "%s: %s", ferror(stdin) ? "stdin" : "stdout", strerror(errno));
    /* The totals are given even where they repeat a first warning. */
    rcal_notes_free(&self->call->notes);
    self->call->notes_shown = 0;
    warn_of_intake(self, NULL);
    if (self->call->json)
        cli_print_json(summary_json(self));
    return self->skipped > 0 ? CLI_FAILED : CLI_DONE;
}

static cli_exit run_stream(cli_call *call) {
    stream self = {.call = call,
                   .last = {.time = NAN, .x = NAN, .y = NAN, .z = NAN, .heading = NAN, .lost = true},
                   .ping = SIZE_MAX};
    prepare(&self);
    const cli_exit outcome = follow(&self);
    rcal_scheduler_free(self.scheduler);
    rcal_filter_free(self.filter);
    free(self.backlog);
    cli_inputs_free(&self.inputs);
    return outcome;
}

const cli_command cli_command_stream = {
    .name = "stream",
    .operands = "CALIBRATION BEACONS.csv",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "read measurements on stdin and write poses on stdout, as they come",
    .description =
        "Each line of input is `odometry TIME DISTANCE DHEADING [LATERAL]`, `range TIME BEACON RANGE [TAG]`, "
        "`tdoa TIME BEACON REFERENCE DIFFERENCE [TAG]` or `pose TIME [BEACON...]`, with spaces or commas "
        "between the fields. Each line but odometry is answered at once by a row of a track. Until odometry "
        "comes, the robot is tracked at constant velocity.\n\n"
        "With --policy a row also names the beacon to ping next, from those that a pose line lists, or else "
        "from all. A bad line is reported and skipped, and makes the exit status 1. With --json there are no "
        "rows, only a summary at the end.",
    .options = {options, cli_start_options, cli_filter_options},
    .run = run_stream};
