#include "calib/export/saved.h"

#include "data/draws/draws_file.h"
#include "data/json.h"
#include "data/table/csv_write.h"
#include "data/table/table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* observed.csv has the beacon and the run, then the columns of the observations, then any left-out
 * predictions. */
enum { KEYS = 2 };
static const char *const column_names[RCAL_COLUMNS] = {
    "time", "range", "true", "distance", "travel", "row", "x",   "y",  "z",  "r11", "r12",
    "r13",  "r21",   "r22",  "r23",      "r31",    "r32", "r33", "vx", "vy", "vz",  "turn_rate"};

static size_t columns_for(const rcal_observations *rows, rcal_range_model model) {
    return (model.terms | rows->forced_terms) & RCAL_GEOMETRY_TERMS ? RCAL_COLUMNS : RCAL_PLAIN_COLUMNS;
}

static void write_rows(FILE *stream, const rcal_range_fit *fit) {
    const rcal_range_posterior *posterior = &fit->estimate->posterior;
    const rcal_observations *rows = posterior->rows;
    const size_t columns = columns_for(rows, posterior->model);
    fputs("beacon,run", stream);
    for (size_t k = 0; k < columns; k++)
        fprintf(stream, ",%s", column_names[k]);
    fputs(fit->left_out ? ",left_out_residual,left_out_variance\n" : "\n", stream);
    for (const rcal_group *group = rows->groups; group < rows->groups + rows->group_count; group++)
        for (size_t i = group->begin; i < group->end; i++) {
            double cells[3 + RCAL_COLUMNS] = {(double)group->run + 1};
            for (size_t k = 0; k < columns; k++)
                cells[1 + k] = rows->column[k][i];
            if (fit->left_out)
                memcpy(cells + 1 + columns, fit->left_out[i], sizeof *fit->left_out);
            rcal_csv_write_text(stream, rows->beacons[group->beacon].id, ',');
            rcal_csv_write_numbers(stream, cells, (fit->left_out ? 3 : 1) + columns, '\n');
        }
}

/* The layout follows the parameter table, so it is read only by a release with the same one. */
static json_t *describe_layout(const rcal_range_posterior *posterior) {
    const rcal_observations *rows = posterior->rows;
    json_t *slots = json_array(), *groups = json_array(), *beacons = json_array();
    for (size_t j = 0; j < rows->beacon_count; j++)
        json_array_append_new(beacons, rcal_json_text(rows->beacons[j].id));
    for (const rcal_slot *s = rows->slots; s < rows->slots + rows->slot_count; s++)
        json_array_append_new(slots,
                              json_pack("[oiifff]", rcal_json_text(s->name), s->id, s->term,
                                        s->name[0] ? s->origin : 0, s->width, rows->rest[s - rows->slots]));
    for (const rcal_group *g = rows->groups; g < rows->groups + rows->group_count; g++) {
        json_t *paths = json_array();
        for (size_t p = 0; p < RCAL_MOST_PATHS; p++)
            for (size_t id = 0; id < RCAL_PATH_END; id++)
                json_array_append_new(paths, json_pack("[if]", g->slot[p][id], g->base[p][id]));
        json_array_append_new(groups, json_pack("[iiiiiiifo]", (int)g->run, (int)g->beacon, (int)g->reference,
                                                g->kind, (int)g->end, g->blockage_slot[0],
                                                g->blockage_slot[1], g->last_time, paths));
    }
    json_t *priors = json_array();
    for (const rcal_range_parameter *q = posterior->parameters;
         q < posterior->parameters + posterior->dimension; q++)
        json_array_append_new(priors, json_pack("[iff]", q->prior.kind, q->prior.a, q->prior.b));
    return json_pack("{si si si sf si sb s[fff] so so so so}", "parameters", RCAL_PARAMETER_COUNT, "rows",
                     (int)rows->count, "terms", posterior->model.terms, "inflation",
                     posterior->model.inflation, "forced_terms", rows->forced_terms, "static",
                     rows->is_static, "usual", rows->usual_distance, rows->usual_travel, rows->usual_period,
                     "beacons", beacons, "slots", slots, "series", groups, "priors", priors);
}

rcal_status rcal_range_observed_stage(rcal_output *output, const char *folder, const rcal_range_fit *fit,
                                      rcal_error *error) {
    FILE *stream = NULL;
    RCAL_TRY(rcal_output_add_in(output, folder, "draws/observed.csv", &stream, error));
    write_rows(stream, fit);
    json_auto_t *layout = describe_layout(&fit->estimate->posterior);
    if (!layout)
        return RCAL_OUT_OF_MEMORY(error);
    RCAL_TRY(rcal_output_add_in(output, folder, "draws/observed.json", &stream, error));
    json_dumpf(layout, stream, JSON_COMPACT);
    return RCAL_OK;
}

static bool is_index(int value, size_t count) {
    return value >= 0 && (size_t)value < count;
}

static bool read_group(json_t *array, rcal_observations *rows, size_t index) {
    rcal_group *g = &rows->groups[index];
    int run, beacon, reference, kind, end;
    json_t *paths;
    if (json_unpack(array, "[iiiiiiiFo]", &run, &beacon, &reference, &kind, &end, &g->blockage_slot[0],
                    &g->blockage_slot[1], &g->last_time, &paths))
        return false;
    *g = (rcal_group){(size_t)run,
                      (size_t)beacon,
                      index ? g[-1].end : 0,
                      (size_t)end,
                      0,
                      (size_t)reference,
                      kind,
                      .blockage_slot = {g->blockage_slot[0], g->blockage_slot[1]},
                      .last_time = g->last_time};
    for (size_t k = 0; k < RCAL_MOST_PATHS * (size_t)RCAL_PATH_END; k++) {
        int *slot = &g->slot[k / RCAL_PATH_END][k % RCAL_PATH_END];
        if (json_unpack(json_array_get(paths, k), "[iF]", slot,
                        &g->base[k / RCAL_PATH_END][k % RCAL_PATH_END]) ||
            (*slot != -1 && !is_index(*slot, rows->slot_count)))
            return false;
    }
    if (!is_index(run, RCAL_MAX_RUNS) || !is_index(beacon, rows->beacon_count) ||
        !is_index(reference, rows->beacon_count) || !is_index(kind, RCAL_KIND_COUNT) ||
        !is_index(g->blockage_slot[0], rows->slot_count) ||
        !is_index(g->blockage_slot[1], rows->slot_count) || g->end <= g->begin || g->slot[0][RCAL_BETA] < 0)
        return false;
    rows->source.run_count = g->run + 1;
    rows->kind_count[kind] += g->end - g->begin;
    return index + 1 < rows->group_count || g->end == rows->count;
}

static bool read_layout(json_t *layout, rcal_observations *rows, rcal_range_model *model) {
    int parameters, count, is_static;
    json_t *beacons, *slots, *groups;
    if (json_unpack(layout, "{si si si sF si sb s[FFF] so so so}", "parameters", &parameters, "rows", &count,
                    "terms", &model->terms, "inflation", &model->inflation, "forced_terms",
                    &rows->forced_terms, "static", &is_static, "usual", &rows->usual_distance,
                    &rows->usual_travel, &rows->usual_period, "beacons", &beacons, "slots", &slots, "series",
                    &groups))
        return false;
    rows->is_static = is_static;
    rows->source.geometry = columns_for(rows, *model) == RCAL_COLUMNS;
    rows->count = (size_t)count;
    rows->beacon_count = json_array_size(beacons);
    rows->slot_count = json_array_size(slots);
    rows->group_count = json_array_size(groups);
    bool read = parameters == RCAL_PARAMETER_COUNT && count > 0 && rows->group_count > 0 &&
                rows->slot_count >= RCAL_RADIO_END && rows->slot_count <= RCAL_MAX_SLOTS &&
                rcal_observations_allocate(rows, NULL) == RCAL_OK;
    for (size_t j = 0; read && j < rows->beacon_count; j++) {
        const char *id = json_string_value(json_array_get(beacons, j));
        snprintf(rows->beacons[j].id, RCAL_ID_SIZE, "%s", id ? id : "");
    }
    for (size_t k = 0; read && k < rows->slot_count; k++) {
        rcal_slot *s = &rows->slots[k];
        const char *name = "";
        read = json_unpack(json_array_get(slots, k), "[siiFFF]", &name, &s->id, &s->term, &s->origin,
                           &s->width, &rows->rest[k]) == 0 &&
               (unsigned)s->id < RCAL_RADIO_END;
        snprintf(s->name, sizeof s->name, "%s", name);
    }
    for (size_t g = 0; read && g < rows->group_count; g++)
        read = read_group(json_array_get(groups, g), rows, g);
    return read;
}

static bool read_priors(json_t *layout, rcal_range_posterior *posterior) {
    for (size_t k = 0; k < posterior->dimension; k++) {
        rcal_prior *prior = &posterior->parameters[k].prior;
        if (json_unpack(json_array_get(json_object_get(layout, "priors"), k), "[iFF]", &prior->kind,
                        &prior->a, &prior->b))
            return false;
    }
    return true;
}

static rcal_status read_observed(const char *folder, rcal_range_model *model, rcal_range_saved *saved,
                                 rcal_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/draws/observed.json", folder);
    json_auto_t *layout = json_load_file(path, 0, NULL);
    rcal_observations *rows = &saved->rows;
    const bool read =
        read_layout(layout, rows, model) && rcal_slot_is_fitted(rows, *model, RCAL_SIGMA) &&
        rcal_range_posterior_create(rows, *model, NULL, 1, &saved->posterior, NULL) == RCAL_OK &&
        read_priors(layout, &saved->posterior);
    if (!read)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s is missing, or is not as this release writes it: run `rangecal calibrate` again",
                         path);
    snprintf(path, sizeof path, "%s/draws/observed.csv", folder);
    const size_t columns = columns_for(rows, *model);
    RCAL_AUTO_POINTER(rcal_table) table = NULL;
    RCAL_TRY(rcal_table_open(path, NULL, &table, error));
    rcal_status status = RCAL_OK;
    size_t row = 0;
    const size_t width = rcal_table_columns(table) - KEYS;
    if (width == columns + 2)
        saved->left_out = calloc(rows->count, sizeof *saved->left_out);
    const bool fits = width == columns || saved->left_out;
    for (; fits && rcal_table_next(table, &status, error); row++)
        for (size_t k = 0; row < rows->count && k < width; k++)
            RCAL_TRY(rcal_table_number(
                table, KEYS + k, k < columns ? &rows->column[k][row] : &saved->left_out[row][k - columns],
                error));
    if (status == RCAL_OK && row != rows->count)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "%s does not hold the rows and columns that `calibrate` wrote", path);
    return status;
}

rcal_status rcal_range_saved_calibration(const char *folder, rcal_calibration_file *file, rcal_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/calibration.json", folder);
    return rcal_calibration_file_read(path, file, error);
}

rcal_status rcal_range_saved_read(const char *folder, rcal_range_saved *saved, rcal_error *error) {
    *saved = (rcal_range_saved){0};
    RCAL_AUTO(rcal_calibration_file) file = {0};
    rcal_range_model model = {0};
    RCAL_TRY(rcal_range_saved_calibration(folder, &file, error));
    RCAL_TRY(rcal_range_model_parse(file.model, &model, error));
    char path[PATH_MAX];
    rcal_range_model_name(model, saved->name);
    snprintf(path, sizeof path, "%s/draws/%s.csv", folder, saved->name);
    rcal_status status = rcal_draws_read((const char *[]){path}, 1, &saved->draws, NULL, error);
    if (status == RCAL_OK)
        status = read_observed(folder, &model, saved, error);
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
    rcal_range_posterior_free(&saved->posterior);
    rcal_observations_free(&saved->rows);
    rcal_draws_free(&saved->draws);
    free(saved->left_out);
    saved->left_out = NULL;
}
