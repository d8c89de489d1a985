#include "filter/replay/enough.h"

#include "filter/setup.h"
#include "model/kind.h"
#include "model/numeric/scratch.h"
#include "model/numeric/text.h"

rcal_status rcal_replay_check_beacons(const rcal_calibration *calibration, const rcal_run *run,
                                      const rcal_filter_options *options, rcal_error *error) {
    const char *name = run->name ? run->name : "the run";
    RCAL_TRY(rcal_setup_check_beacons(calibration, run->beacons, run->beacon_count, options, name,
                                      "/beacons.csv", error));
    RCAL_SCRATCH(rcal_beacon, heard, run->beacon_count, error);
    bool listed[RCAL_MAX_BEACONS] = {false};
    size_t count = 0;
    for (const rcal_range *row = run->ranges;
         row < run->ranges + run->range_count && count < run->beacon_count; row++) {
        const rcal_paths paths = rcal_paths_of(row);
        for (size_t p = 0; p < paths.count; p++)
            if (!listed[paths.beacon[p]]) {
                listed[paths.beacon[p]] = true;
                heard[count++] = run->beacons[paths.beacon[p]];
            }
    }
    return rcal_setup_check_beacons(calibration, heard, count, options, name,
                                    rcal_format("/%s", rcal_kinds[run->ranges->kind].file).text, error);
}
