#include "data/run/import.h"

#include "data/run/logs.h"
#include "data/table/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef struct {
    const rcal_import *import;
    rcal_roster roster;
    rcal_notes *notes;
    rcal_error *error;
} importer;

static size_t count_files(const importer *self, rcal_log_kind kind) {
    return self->import->files[kind].count;
}

static rcal_source source_of(const importer *self, rcal_log_kind kind, size_t index) {
    const rcal_import *import = self->import;
    return (rcal_source){.path = import->files[kind].paths[index],
                         .mapping = import->files[kind].mapping,
                         .where = import->files[kind].where,
                         .is_run = import->is_run,
                         .y_up = import->y_up,
                         .verbatim = import->verbatim,
                         .notes = self->notes,
                         .error = self->error};
}

/* The last number of metres in a name such as nlos_100cm_2.5m.csv, or NaN. */
static double metres_in_name(const char *path) {
    double metres = NAN;
    for (const char *c = basename(path); *c; c++) {
        const size_t length = isdigit((unsigned char)*c) ? strspn(c, "0123456789.") : 0;
        if (length == 0)
            continue;
        char number[RCAL_NUMBER_SIZE];
        snprintf(number, sizeof number, "%.*s", (int)length, c);
        if (c[length] == 'm' && !isalnum((unsigned char)c[length + 1]) &&
            !rcal_number_parse(number, 0, &metres))
            metres = NAN;
        c += length - 1;
    }
    return metres;
}

static rcal_status read_pairs(importer *self) {
    const rcal_import *import = self->import;
    rcal_run *run = self->roster.run;
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_pair)};
    rcal_placement placement = {.rise = import->rise, .beside_ranges = run->range_count > 0};
    placement.survey = import->survey;
    for (size_t i = 0; i < count_files(self, RCAL_LOG_PAIRS); i++) {
        const rcal_source source = source_of(self, RCAL_LOG_PAIRS, i);
        placement.distance = import->distances ? import->distances[i] : metres_in_name(source.path);
        RCAL_TRY(rcal_read_pairs(&source, &placement, &self->roster, &rows));
    }
    run->pairs = rcal_rows_release(&rows, &run->pair_count);
    return RCAL_OK;
}

static rcal_status read_measurements(importer *self) {
    rcal_run *run = self->roster.run;
    RCAL_AUTO(rcal_rows) rows = {.size = sizeof(rcal_range)};
    for (rcal_log_kind kind = 0; kind < RCAL_LOG_BEACONS; kind++)
        for (size_t i = 0; i < count_files(self, kind); i++) {
            const rcal_source source = source_of(self, kind, i);
            RCAL_TRY(self->import->wide && kind == RCAL_LOG_RANGES
                         ? rcal_read_wide_ranges(&source, &self->roster, &rows)
                         : rcal_read_ranges(&source, (rcal_measurement_kind)kind, &self->roster, &rows));
        }
    RCAL_TRY(rcal_rows_sort(&rows, self->error));
    run->ranges = rcal_rows_release(&rows, &run->range_count);
    return RCAL_OK;
}

static rcal_status read_files(importer *self) {
    rcal_run *run = self->roster.run;
    if (count_files(self, RCAL_LOG_BEACONS) > 0) {
        const rcal_source source = source_of(self, RCAL_LOG_BEACONS, 0);
        RCAL_TRY(rcal_read_beacons(&source, &self->roster));
    }
    /* Renaming the survey too would undo an exchange of two ids. */
    self->roster.renamed = self->import->renamed;
    RCAL_TRY(read_measurements(self));
    RCAL_TRY(read_pairs(self));
    RCAL_TRY(rcal_roster_finish(&self->roster, self->notes, self->error));
    if (count_files(self, RCAL_LOG_TRUTH) > 0) {
        const rcal_source source = source_of(self, RCAL_LOG_TRUTH, 0);
        RCAL_TRY(rcal_read_truth(&source, &run->truth, &run->truth_count));
    }
    if (count_files(self, RCAL_LOG_ODOMETRY) > 0) {
        const rcal_source source = source_of(self, RCAL_LOG_ODOMETRY, 0);
        RCAL_TRY(rcal_read_steps(&source, self->import->speeds_at, &run->steps, &run->step_count));
    }
    return RCAL_OK;
}

rcal_status rcal_import_run(const rcal_import *import, rcal_run *run, rcal_notes *notes, rcal_error *error) {
    *run = (rcal_run){0};
    importer self = {import, {.run = run, .ignored = import->ignored}, notes, error};
    const rcal_status status = read_files(&self);
    rcal_roster_free(&self.roster);
    if (status != RCAL_OK)
        rcal_run_free(run);
    return status;
}
