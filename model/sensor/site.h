/* What a calibration says of the paths on a site, which may not be the one where it was made. A radio's
 * offset carries over; a floor's altitude and a beacon's position do not. */
#pragma once

#include "model/noise.h"

/* The z of the robot's body, in the beacons' frame, while it is tracked in the plane. */
typedef struct {
    double z, sd;
    bool same_site;  /* some beacon stands where the calibration knew it */
    double scale_sd; /* of the calibration's metre against this survey's */
} rcal_floor;

rcal_floor rcal_floor_of(const rcal_calibration *calibration, const rcal_beacon *beacons, size_t count);

/* Gives each beacon that neither survey placed the position that the calibration found for it, unless the
 * surveyed ones show another site. Returns how many. */
size_t rcal_recall_beacons(const rcal_calibration *calibration, rcal_beacon *beacons, size_t count);

/* For model/sensor/path.h. The sds are independent errors, and that of kappa turns about `pivot_distance`. */
typedef struct {
    double value[RCAL_PATH_END], sd[RCAL_PATH_END];
    unsigned terms;  /* those that have a value or an sd */
    double blockage; /* the odds that rcal_blockage_chance takes */
    bool same_site;  /* the beacon stands where the calibration knew it, and has the fitted position */
} rcal_path;

/* `tag` is an id, or null. A beacon with no z, given or fitted, has beacon_z level with the tag on this floor
 * and its vertical distance in `height`. An unsurveyed one has NaN in beacon_x and beacon_y. */
rcal_path rcal_path_of(const rcal_calibration *calibration, const rcal_floor *floor, const char *tag,
                       const rcal_beacon *beacon);

/* The noise of a measurement of this kind. It grows with the mean of its paths' distances. */
rcal_noise rcal_noise_of_kind(const rcal_calibration *calibration, rcal_measurement_kind kind);
