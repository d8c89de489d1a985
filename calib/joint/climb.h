/* A flight among beacons of which only some have a z. Those that do show the climbs, and the climbs then show
 * where the others are. */
#pragma once

#include "calib/joint/log.h"

/* Gives the log's rough tracks their heights, if it has such a flight, and makes its rows again. */
rcal_status rcal_joint_log_lift(rcal_joint_log *log, rcal_error *error);
