#include "data/run/beacons_file.h"

#include "data/run/logs_private.h"

rcal_status rcal_beacons_read(const char *path, rcal_run *run, rcal_notes *notes, rcal_error *error) {
    *run = (rcal_run){0};
    const rcal_source source = {.path = path, .notes = notes, .error = error};
    rcal_roster roster = {.run = run};
    const rcal_status status = rcal_read_beacons(&source, &roster);
    rcal_roster_finish(&roster);
    if (status != RCAL_OK)
        rcal_run_free(run);
    return status;
}
