#include "data/run/import.h"

#include "data/run/logs_private.h"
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

static rcal_source source_of(const importer *self, const rcal_import_files *files, size_t index) {
    return (rcal_source){files->paths[index], files->mapping, true, self->notes, self->error};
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

static rcal_status import_pairs(importer *self) {
    const rcal_import *import = self->import;
    rcal_rows rows = {.size = sizeof(rcal_pair)};
    rcal_placement placement = {.rise = import->rise};
    rcal_status status = RCAL_OK;
    for (size_t i = 0; status == RCAL_OK && i < import->pairs.count; i++) {
        const rcal_source source = source_of(self, &import->pairs, i);
        placement.distance = import->distances ? import->distances[i] : metres_in_name(source.path);
        status = rcal_read_pairs(&source, &placement, &self->roster, &rows);
    }
    self->roster.run->pairs = rcal_rows_release(&rows, &self->roster.run->pair_count);
    rcal_roster_drop_idle(&self->roster, self->notes);
    return status;
}

static rcal_status import_ranges(importer *self) {
    const rcal_import *import = self->import;
    rcal_run *run = self->roster.run;
    rcal_rows rows = {.size = sizeof(rcal_range)};
    rcal_status status = RCAL_OK;
    if (import->beacons.count > 0) {
        const rcal_source source = source_of(self, &import->beacons, 0);
        status = rcal_read_beacons(&source, &self->roster);
    }
    for (size_t i = 0; status == RCAL_OK && i < import->ranges.count; i++) {
        const rcal_source source = source_of(self, &import->ranges, i);
        status = (import->wide ? rcal_read_wide_ranges : rcal_read_ranges)(&source, &self->roster, &rows);
    }
    if (status == RCAL_OK)
        status = rcal_rows_sort(&rows, self->error);
    run->ranges = rcal_rows_release(&rows, &run->range_count);
    if (status == RCAL_OK && run->range_count > 0)
        rcal_roster_drop_idle(&self->roster, self->notes);
    size_t unsurveyed = 0;
    for (size_t j = 0; j < run->beacon_count; j++)
        unsurveyed += isnan(run->beacons[j].x) != 0;
    if (status == RCAL_OK && unsurveyed > 0)
        rcal_notes_add(self->notes, RCAL_NOTE_WARNING,
                       "no position is given for %zu of the %zu beacons; beacons.csv needs them to calibrate",
                       unsurveyed, run->beacon_count);
    return status;
}

static rcal_status import_motion(const importer *self) {
    const rcal_import *import = self->import;
    rcal_run *run = self->roster.run;
    rcal_status status = RCAL_OK;
    if (import->truth.count > 0) {
        const rcal_source source = source_of(self, &import->truth, 0);
        status = rcal_read_truth(&source, &run->truth, &run->truth_count);
    }
    if (status == RCAL_OK && import->odometry.count > 0) {
        const rcal_source source = source_of(self, &import->odometry, 0);
        status = rcal_read_steps(&source, import->speeds_at, &run->steps, &run->step_count);
    }
    return status;
}

rcal_status rcal_import_run(const rcal_import *import, rcal_run *run, rcal_notes *notes, rcal_error *error) {
    *run = (rcal_run){0};
    importer self = {import, {.run = run}, notes, error};
    const bool is_static = import->pairs.count > 0;
    if (is_static &&
        import->ranges.count + import->beacons.count + import->truth.count + import->odometry.count > 0)
        return RCAL_FAIL(error, RCAL_BAD_INPUT,
                         "pairs take the place of ranges, beacons, truth and odometry");
    rcal_status status = is_static ? import_pairs(&self) : import_ranges(&self);
    rcal_roster_finish(&self.roster);
    if (status == RCAL_OK)
        status = import_motion(&self);
    if (status != RCAL_OK)
        rcal_run_free(run);
    return status;
}
