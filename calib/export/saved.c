#include "calib/export/saved.h"

#include "data/draws/draws_file.h"
#include "data/json.h"
#include "data/table/csv_write.h"
#include "data/table/table.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* observed.csv has the beacon, then these keys, then the columns of the observations but for the weight. */
enum { KEY_RUN, KEY_HAS_Z, KEY_LAG, KEYS };
static const char *const key_names[KEYS] = {"run", "has_z", "lag"};
static const char *const column_names[RCAL_COLUMNS] = {"time", "range", "distance", NULL, "dx",  "dy",
                                                       "dz",   "vx",    "vy",       "vz", "cos", "sin"};

static size_t columns_for(rcal_range_model model) {
    return model.terms & RCAL_GEOMETRY_TERMS ? RCAL_COLUMNS : RCAL_PLAIN_COLUMNS;
}

void rcal_range_observed_write(FILE *stream, const rcal_range_state *state) {
    const rcal_observations *rows = state->rows;
    const size_t columns = columns_for(state->model);
    fprintf(stream, "beacon,%s,%s,%s", key_names[KEY_RUN], key_names[KEY_HAS_Z], key_names[KEY_LAG]);
    for (size_t k = 0; k < columns; k++)
        if (column_names[k])
            fprintf(stream, ",%s", column_names[k]);
    fputc('\n', stream);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++) {
        const rcal_beacon *beacon = &rows->beacons[group->beacon];
        double cells[KEYS + RCAL_COLUMNS] = {(double)group->run + 1, !isnan(beacon->z), rows->source.lag};
        for (size_t i = group->begin; i < group->end; i++) {
            size_t count = KEYS;
            for (size_t k = 0; k < columns; k++)
                if (column_names[k])
                    cells[count++] = rows->column[k][i];
            rcal_csv_write_text(stream, beacon->id, ',');
            rcal_csv_write_numbers(stream, cells, count, '\n');
        }
    }
}

static rcal_status bad_row(const rcal_table *table, const char *cause, rcal_error *error) {
    return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s:%d: %s, so it is not as `calibrate` wrote it",
                     rcal_table_path(table), rcal_table_line(table), cause);
}

/* Starts a group when the row's run or beacon is not the last row's. */
static rcal_status group_row(rcal_observations *rows, const rcal_table *table, const double *keys, size_t row,
                             rcal_error *error) {
    const char *id = rcal_csv_unguard(rcal_table_text(table, 0));
    if (!(keys[KEY_RUN] >= 1 && keys[KEY_RUN] <= RCAL_MAX_RUNS) || strlen(id) >= RCAL_ID_SIZE)
        return bad_row(table, "the run or the beacon is out of range", error);
    const size_t run = (size_t)keys[KEY_RUN] - 1;
    rcal_group *last = rows->group_count ? &rows->groups[rows->group_count - 1] : NULL;
    if (last && last->run == run && strcmp(rows->beacons[last->beacon].id, id) == 0) {
        last->end = row + 1;
        return RCAL_OK;
    }
    size_t beacon = 0;
    while (beacon < rows->beacon_count && strcmp(rows->beacons[beacon].id, id) != 0)
        beacon++;
    if (beacon == RCAL_MAX_BEACONS || rows->group_count == RCAL_MAX_GROUPS)
        return bad_row(table, "the rows are not grouped by beacon", error);
    if (beacon == rows->beacon_count) {
        rows->beacons[rows->beacon_count++] =
            (rcal_beacon){.x = NAN, .y = NAN, .z = keys[KEY_HAS_Z] != 0 ? 0 : NAN};
        snprintf(rows->beacons[beacon].id, RCAL_ID_SIZE, "%s", id);
    }
    rows->groups[rows->group_count++] = (rcal_group){run, beacon, row, row + 1};
    rows->source.run_count = run + 1;
    rows->source.lag = keys[KEY_LAG];
    return RCAL_OK;
}

static rcal_status read_row(rcal_observations *rows, rcal_table *table, size_t columns, size_t row,
                            rcal_error *error) {
    double keys[KEYS] = {0};
    size_t cell = 1;
    rcal_status status = row < rows->count ? RCAL_OK : bad_row(table, "there are too many rows", error);
    for (size_t k = 0; status == RCAL_OK && k < KEYS; k++)
        status = rcal_table_number(table, cell++, &keys[k], error);
    for (size_t k = 0; status == RCAL_OK && k < columns; k++)
        if (column_names[k])
            status = rcal_table_number(table, cell++, &rows->column[k][row], error);
    return status == RCAL_OK ? group_row(rows, table, keys, row, error) : status;
}

static rcal_status read_observed(const char *path, rcal_range_model model, size_t count,
                                 rcal_observations *rows, rcal_error *error) {
    const size_t columns = columns_for(model);
    *rows = (rcal_observations){.source.geometry = columns == RCAL_COLUMNS,
                                .count = count,
                                .group_count = RCAL_MAX_GROUPS,
                                .beacon_count = RCAL_MAX_BEACONS};
    rcal_table *table = NULL;
    rcal_status status = rcal_observations_allocate(rows, error);
    rows->group_count = rows->beacon_count = 0;
    if (status == RCAL_OK)
        status = rcal_table_open(path, NULL, &table, error);
    if (status == RCAL_OK && rcal_table_columns(table) != KEYS + columns)
        status = bad_row(table, "the columns are not the chosen model's", error);
    size_t row = 0;
    while (status == RCAL_OK && rcal_table_next(table, &status, error))
        status = read_row(rows, table, columns, row++, error);
    if (status == RCAL_OK && row < count)
        status = bad_row(table, "the file ends early", error);
    rcal_table_free(table);
    return status;
}

rcal_status rcal_range_saved_calibration(const char *folder, rcal_calibration_file *file, rcal_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/calibration.json", folder);
    return rcal_calibration_file_read(path, file, error);
}

rcal_status rcal_range_saved_read(const char *folder, rcal_range_saved *saved, rcal_error *error) {
    *saved = (rcal_range_saved){0};
    rcal_calibration_file file;
    rcal_status status = rcal_range_saved_calibration(folder, &file, error);
    if (status != RCAL_OK)
        return status;
    rcal_range_model model = {0};
    status = rcal_range_model_parse(file.model, &model, error);
    const json_t *fit = json_object_get(json_object_get(file.record, "models"), file.model);
    const double count = rcal_json_get_number(fit, "ranges");
    rcal_calibration_file_free(&file);
    if (status == RCAL_OK && !(count >= 1 && count <= INT_MAX))
        status = RCAL_FAIL(error, RCAL_BAD_INPUT, "%s/calibration.json records no fit of its model", folder);
    char path[PATH_MAX];
    rcal_range_model_name(model, saved->name);
    snprintf(path, sizeof path, "%s/draws/%s.csv", folder, saved->name);
    if (status == RCAL_OK)
        status = rcal_draws_read((const char *[]){path}, 1, &saved->draws, NULL, error);
    snprintf(path, sizeof path, "%s/draws/observed.csv", folder);
    if (status == RCAL_OK)
        status = read_observed(path, model, (size_t)count, &saved->rows, error);
    if (status == RCAL_OK)
        status = rcal_range_points_create(&saved->rows, model, &saved->draws, 1, &saved->points, error);
    if (status != RCAL_OK)
        rcal_range_saved_free(saved);
    return status;
}

void rcal_range_saved_free(rcal_range_saved *saved) {
    if (!saved)
        return;
    rcal_range_points_free(&saved->points);
    rcal_observations_free(&saved->rows);
    rcal_draws_free(&saved->draws);
}
