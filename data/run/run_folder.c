#include "data/run/run_folder.h"
#include "model/kind.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

const char *rcal_log_file(rcal_log_kind kind) {
    static const char *const others[] = {"beacons.csv", "truth.csv", "odometry.csv", "pairs.csv"};
    return kind < RCAL_LOG_BEACONS ? rcal_kinds[kind].file : others[kind - RCAL_LOG_BEACONS];
}

/* Windows does not mind the case of a name, so Ranges.CSV counts unless ranges.csv is there too. */
bool rcal_run_list(const char *folder, rcal_run_listing *listing) {
    *listing = (rcal_run_listing){.moves = false};
    for (rcal_log_kind kind = 0; kind < RCAL_LOG_KINDS; kind++)
        snprintf(listing->names[kind], sizeof *listing->names, "%s", rcal_log_file(kind));
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    for (const struct dirent *entry = NULL; (entry = readdir(entries));)
        for (size_t kind = 0; kind < RCAL_LOG_KINDS; kind++)
            if ((listing->has[kind] ? strcmp : strcasecmp)(entry->d_name, rcal_log_file(kind)) == 0) {
                memcpy(listing->names[kind], entry->d_name, strlen(entry->d_name));
                listing->has[kind] = true;
                listing->moves |= kind < RCAL_LOG_BEACONS;
            }
    closedir(entries);
    return true;
}
