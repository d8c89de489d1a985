#include "model/run.h"

#include <stdlib.h>
#include <string.h>

void rcal_run_free(rcal_run *run) {
    if (!run)
        return;
    free(run->name);
    free(run->beacons);
    free(run->ranges);
    free(run->truth);
    free(run->steps);
    free(run->pairs);
    free(run->beacon_sds);
    free(run->tags);
    free(run->shifts);
    *run = (rcal_run){0};
}

int rcal_run_find_beacon(const rcal_run *run, const char *id) {
    for (size_t j = 0; j < run->beacon_count; j++)
        if (strcmp(run->beacons[j].id, id) == 0)
            return (int)j;
    return -1;
}
