/* A study's ranks as a table, with a row for each quantity of each replicate. */
#include "calib/sbc/sbc.h"

#include "data/output.h"
#include "data/table/csv_write.h"
#include "data/table/table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The columns from REPLICATE to SEED hold whole numbers. */
enum {
    MODEL,
    QUANTITY,
    REPLICATE,
    RANK,
    DRAWS,
    DIVERGENCES,
    REPLICATES,
    OBSERVATIONS,
    SEED,
    MODELS,
    COLUMNS
};

static const char *const NAMES[COLUMNS] = {"model",       "quantity",   "replicate",    "rank", "draws",
                                           "divergences", "replicates", "observations", "seed", "models"};

static void write_replicate(FILE *stream, const rcal_sbc *study, size_t job) {
    const rcal_sbc_plan *plan = &study->plan;
    const rcal_sbc_model *model = &study->models[job / plan->replicates];
    const rcal_sbc_replicate *replicate = &study->replicates[job];
    for (size_t i = 0; replicate->done && i < model->quantity_count; i++) {
        rcal_csv_write_text(stream, model->name, ',');
        rcal_csv_write_text(stream, model->quantities[i], ',');
        fprintf(stream, "%zu,%d,%zu,%zu,%zu,%zu,%" PRIu64 ",", job % plan->replicates + 1,
                replicate->ranks[i], replicate->draws, replicate->divergences, plan->replicates,
                plan->observations, plan->seed);
        rcal_csv_write_text(stream, plan->models, '\n');
    }
}

rcal_status rcal_sbc_write(const rcal_sbc *study, const char *path, rcal_error *error) {
    RCAL_AUTO(rcal_output) output = {0};
    FILE *stream = NULL;
    RCAL_TRY(rcal_output_add(&output, path, &stream, error));
    for (size_t column = 0; column < COLUMNS; column++)
        rcal_csv_write_text(stream, NAMES[column], column + 1 < COLUMNS ? ',' : '\n');
    for (size_t job = 0; job < study->model_count * study->plan.replicates; job++)
        write_replicate(stream, study, job);
    return rcal_output_finish(&output, RCAL_OK, error);
}

/* A replicate's rows follow one another, in the order of its quantities. */
typedef struct {
    rcal_table *table;
    size_t job, quantity; /* that the next row must hold, unless `quantity` is 0 */
} reader;

/* A seed has more digits than a double. */
static rcal_status read_counts(const rcal_table *table, uint64_t counts[COLUMNS], rcal_error *error) {
    for (size_t column = REPLICATE; column <= SEED; column++) {
        const char *text = rcal_table_text(table, column);
        errno = 0;
        counts[column] = strtoull(text, NULL, 10);
        if (!*text || text[strspn(text, "0123456789")] || errno)
            return RCAL_FAIL(error, RCAL_BAD_INPUT, "%s is '%s', not a whole number", NAMES[column], text);
    }
    return RCAL_OK;
}

static rcal_status adopt_plan(rcal_sbc *study, const uint64_t counts[COLUMNS], const char *models,
                              rcal_error *error) {
    rcal_sbc_plan plan = {
        .replicates = counts[REPLICATES], .observations = counts[OBSERVATIONS], .seed = counts[SEED]};
    snprintf(plan.models, sizeof plan.models, "%s", models);
    if (!study->replicates)
        return rcal_sbc_create(&plan, study, error);
    if (plan.replicates != study->plan.replicates || plan.observations != study->plan.observations ||
        plan.seed != study->plan.seed || strcmp(plan.models, study->plan.models) != 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "this row was made with other options than those before it");
    return RCAL_OK;
}

static rcal_status read_row(reader *file, rcal_sbc *study, rcal_error *error) {
    uint64_t counts[COLUMNS] = {0};
    RCAL_TRY(read_counts(file->table, counts, error));
    RCAL_TRY(adopt_plan(study, counts, rcal_table_text(file->table, MODELS), error));
    const char *name = rcal_table_text(file->table, MODEL);
    size_t index = 0;
    while (index < study->model_count && strcmp(study->models[index].name, name) != 0)
        index++;
    if (index == study->model_count || counts[REPLICATE] < 1 || counts[REPLICATE] > study->plan.replicates)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "the study has no replicate %" PRIu64 " of %s",
                         counts[REPLICATE], name);
    if (counts[RANK] > RCAL_SBC_DRAWS)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a rank is at most %d", RCAL_SBC_DRAWS);
    const rcal_sbc_model *model = &study->models[index];
    const size_t job = index * study->plan.replicates + counts[REPLICATE] - 1;
    rcal_sbc_replicate *replicate = &study->replicates[job];
    if (replicate->done)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "replicate %" PRIu64 " of %s was read already",
                         counts[REPLICATE], name);
    if ((file->quantity > 0 && job != file->job) ||
        strcmp(rcal_table_text(file->table, QUANTITY), model->quantities[file->quantity]) != 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT, "a row before this one is missing or out of order");
    replicate->ranks[file->quantity] = (uint8_t)counts[RANK];
    replicate->draws = counts[DRAWS];
    replicate->divergences = counts[DIVERGENCES];
    file->job = job;
    file->quantity = (file->quantity + 1) % model->quantity_count;
    replicate->done = file->quantity == 0;
    return RCAL_OK;
}

static size_t count_wanted(const char *const *cells, size_t count, void *context) {
    (void)context;
    size_t wanted = 0;
    for (size_t column = 0; column < count && column < COLUMNS; column++)
        wanted += strcmp(cells[column], NAMES[column]) == 0;
    return wanted;
}

rcal_status rcal_sbc_merge(rcal_sbc *study, const char *path, rcal_error *error) {
    reader file = {0};
    rcal_status status =
        rcal_table_open(path, &(rcal_table_options){.count_wanted = count_wanted}, &file.table, error);
    for (size_t column = 0; status == RCAL_OK && column < COLUMNS; column++)
        if (column >= rcal_table_columns(file.table) ||
            strcmp(rcal_table_name(file.table, column), NAMES[column]) != 0)
            status =
                rcal_table_fail(file.table, error, "column %zu is not %s, so sbc did not write this file",
                                column + 1, NAMES[column]);
    while (status == RCAL_OK && rcal_table_next(file.table, &status, error)) {
        rcal_error cause;
        status = read_row(&file, study, &cause);
        if (status != RCAL_OK)
            rcal_error_set(error, "%s:%d: %s", path, rcal_table_line(file.table), cause.message);
    }
    if (status == RCAL_OK && file.quantity > 0)
        status = rcal_table_fail(file.table, error, "the file ends inside a replicate");
    rcal_table_free(file.table);
    return status;
}
