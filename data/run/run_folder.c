#include "data/run/run_folder.h"

#include <dirent.h>
#include <string.h>

/* Windows does not mind the case of a name, so Ranges.CSV counts unless ranges.csv is there too. */
bool rcal_run_list(const char *folder, rcal_run_listing *listing) {
    static const rcal_run_listing usual = {
        .names = {"ranges.csv", "tdoa.csv", "beacons.csv", "truth.csv", "odometry.csv", "pairs.csv"}};
    *listing = usual;
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    for (const struct dirent *entry = NULL; (entry = readdir(entries));)
        for (size_t kind = 0; kind < RCAL_LOG_KINDS; kind++)
            if ((listing->has[kind] ? strcmp : strcasecmp)(entry->d_name, usual.names[kind]) == 0) {
                memcpy(listing->names[kind], entry->d_name, strlen(entry->d_name));
                listing->has[kind] = true;
            }
    closedir(entries);
    return true;
}
