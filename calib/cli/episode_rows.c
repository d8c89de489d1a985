#include "calib/cli/episode_output.h"

#include "data/table/csv_write.h"
#include "data/table/table.h"
#include "model/numeric/hash.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The header's columns. The misplaced shares follow, then each window's error, then the map's. */
static const char leading[] = "policy,start_s,seed,hidden,lock_s,never_locked,worst_error_m,wrong_windows,"
                              "episode,study,decisions";
enum { WRONG_WINDOWS = 7, EPISODE, STUDY, DECISIONS, MISPLACED, ERRORS = MISPLACED + RCAL_MISPLACED_COUNT };

static uint64_t hash_inputs(uint64_t hash, const rcal_calibration *c, const rcal_run *run) {
    hash = rcal_hash(hash, c->noise.value, RCAL_NOISE_PARAMETERS);
    hash =
        RCAL_HASH(hash, c->noise.family, c->mean.kappa, c->mean.curve, c->mean.time_offset, c->mean.lever_x,
                  c->mean.lever_y, c->mean.tag_height, c->correlation.share, c->odometry.s, c->odometry.sig1,
                  c->odometry.heading_noise, c->motion.acceleration_noise);
    for (const rcal_beacon *b = run->beacons; b < run->beacons + run->beacon_count; b++)
        hash = RCAL_HASH(hash, b->x, b->y, b->z, rcal_calibration_beacon(c, b->id)->offset);
    for (size_t i = 0; i < run->range_count; i++)
        hash = RCAL_HASH(hash, run->ranges[i].time, run->ranges[i].range, run->ranges[i].beacon);
    for (size_t i = 0; i < run->step_count; i++)
        hash = RCAL_HASH(hash, run->steps[i].distance, run->steps[i].dheading);
    for (size_t i = 0; i < run->truth_count; i++)
        hash = RCAL_HASH(hash, run->truth[i].x, run->truth[i].y);
    return hash;
}

/* Tells apart studies with other options or inputs. The letter keeps it text in a spreadsheet. */
static rcal_text fingerprint(const rcal_study *study) {
    const rcal_episode_options *o = &study->options;
    const rcal_filter_options *f = &o->filter;
    uint64_t hash = RCAL_HASH(f->seed, o->window, o->duration, o->from, o->every, (double)o->seeds,
                              o->lock_radius, o->hide, o->counterfactuals, o->contamination.share,
                              o->contamination.delay, o->contamination.unaware);
    hash = RCAL_HASH(hash, f->engine, (double)f->particles, f->box.x0, f->box.y0, f->box.x1, f->box.y1,
                     f->resetting, f->slip, f->inflation, f->dimensions, f->unscreened);
    for (size_t p = 0; p < o->policy_count; p++)
        hash = RCAL_HASH(hash, o->policies[p]);
    return rcal_format("s%016" PRIx64, hash_inputs(hash, study->calibration, study->run));
}

static void write_header(FILE *stream, const rcal_study *study) {
    fputs(leading, stream);
    for (size_t m = 0; m < RCAL_MISPLACED_COUNT; m++)
        fprintf(stream, ",misplaced_%s", rcal_misplaced_names[m]);
    for (size_t k = 0; k < study->windows; k++)
        fprintf(stream, ",error_%zu", k + 1);
    for (size_t k = 0; study->options.hide && k < study->windows; k++)
        fprintf(stream, ",map_error_%zu", k + 1);
    fputc('\n', stream);
}

void cli_write_episode_rows(FILE *stream, const rcal_study *study) {
    const rcal_text mark = fingerprint(study);
    write_header(stream, study);
    for (size_t i = 0; i < study->episode_count; i++) {
        const rcal_episode *episode = &study->episodes[i];
        if (!episode->done)
            continue;
        const rcal_lock robot = rcal_episode_lock(study, episode->errors);
        const rcal_lock lock = rcal_episode_lock(study, rcal_episode_errors(episode));
        rcal_csv_write_text(stream, rcal_policy_names[episode->policy], ',');
        rcal_csv_write_numbers(stream, (double[]){study->starts[episode->start], (double)episode->seed + 1},
                               2, ',');
        rcal_csv_write_text(stream, episode->hidden < 0 ? "" : study->run->beacons[episode->hidden].id, ',');
        rcal_csv_write_numbers(stream, (double[]){lock.lock, lock.never, robot.worst, episode->wrong_windows},
                               4, ',');
        fprintf(stream, "%zu,%s,%zu,", i + 1, mark.text, episode->counterfactuals.decisions);
        for (size_t m = 0; m < RCAL_MISPLACED_COUNT; m++)
            rcal_csv_write_number(
                stream, episode->counterfactuals.decisions ? episode->counterfactuals.misplaced[m] : NAN,
                ',');
        rcal_csv_write_numbers(stream, episode->errors, study->windows, episode->map_errors ? ',' : '\n');
        if (episode->map_errors)
            rcal_csv_write_numbers(stream, episode->map_errors, study->windows, '\n');
    }
}

static rcal_status read_numbers(rcal_table *table, size_t first, size_t count, double *values,
                                rcal_error *error) {
    for (size_t k = 0; k < count; k++)
        RCAL_TRY(rcal_table_number(table, first + k, &values[k], error));
    return RCAL_OK;
}

static rcal_status read_row(rcal_table *table, rcal_study *study, const char *mark, rcal_error *error) {
    if (strcmp(rcal_table_text(table, STUDY), mark) != 0)
        return rcal_table_fail(
            table, error,
            "this episode is from another study; merge with the shards' own options and inputs");
    if (rcal_table_cells(table) != ERRORS + (study->options.hide ? 2 : 1) * study->windows)
        return rcal_table_fail(table, error, "the row is cut short");
    double wrong_and_number[2], decisions;
    RCAL_TRY(read_numbers(table, WRONG_WINDOWS, 2, wrong_and_number, error));
    RCAL_TRY(rcal_table_number(table, DECISIONS, &decisions, error));
    const double number = wrong_and_number[1];
    if (!(number >= 1 && number <= (double)study->episode_count && decisions >= 0 &&
          decisions <= (double)study->windows))
        return rcal_table_fail(table, error, "the study has no such episode");
    rcal_episode *episode = &study->episodes[(size_t)number - 1];
    if (episode->done)
        return rcal_table_fail(table, error, "this episode has been merged already");
    episode->done = true;
    episode->wrong_windows = wrong_and_number[0];
    episode->counterfactuals.decisions = (size_t)decisions;
    if (decisions >= 1)
        RCAL_TRY(
            read_numbers(table, MISPLACED, RCAL_MISPLACED_COUNT, episode->counterfactuals.misplaced, error));
    RCAL_TRY(read_numbers(table, ERRORS, study->windows, episode->errors, error));
    if (episode->map_errors)
        RCAL_TRY(read_numbers(table, ERRORS + study->windows, study->windows, episode->map_errors, error));
    return RCAL_OK;
}

static size_t count_known_names(const char *const *cells, size_t count, void *context) {
    (void)context;
    return count > STUDY && strcmp(cells[STUDY], "study") == 0;
}

rcal_status cli_read_episode_rows(const char *path, rcal_study *study, rcal_error *error) {
    const rcal_text mark = fingerprint(study);
    RCAL_AUTO_POINTER(rcal_table) table = NULL;
    RCAL_TRY(rcal_table_open(path, &(rcal_table_options){.count_wanted = count_known_names}, &table, error));
    if (rcal_table_columns(table) <= ERRORS || strcmp(rcal_table_name(table, STUDY), "study") != 0)
        return rcal_table_fail(table, error, "this is not a table that `episodes -o` wrote");
    rcal_status status = RCAL_OK;
    while (rcal_table_next(table, &status, error))
        RCAL_TRY(read_row(table, study, mark.text, error));
    return status;
}
