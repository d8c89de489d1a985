#include "filter/mixture/seed_private.h"

#include "model/numeric/circle.h"
#include "model/sensor/range_mean.h"

#include <math.h>

enum { HEADINGS = 16, FEWEST_CELLS = 8, MOST_CELLS = 1024, BOX_GRID = 5 };

/* Neighbours' sd over their spacing: wide enough that their sum is flat to 0.2%. */
static const double overlap = 0.6;
/* Cells are this many of the range's sds apart. */
static const double cell_spacing = 3;
/* The prior density far from the beacons, against that among them. */
static const double outside_share = 0.005;

static const double furthest_in_reaches = 1000;

static double range_variance(const rcal_setup *setup, const rcal_observation *observation) {
    const double sd = setup->noise_sd * rcal_noise_stretch(&setup->calibration.noise, observation->distance);
    return sd * sd + observation->doubt_variance + observation->tag.variance;
}

rcal_ring rcal_ring_of(const rcal_setup *setup, const rcal_observation *observation, double x, double y,
                       size_t most_cells) {
    const double sd = sqrt(range_variance(setup, observation)), radius = observation->ring_radius;
    /* Under a beacon, a small error in the range is a large one in the plane. */
    const double radial_sd = sqrt(radius * radius + sd * (2 * observation->distance + sd)) - radius;
    const double wanted = fmax(ceil(2 * RCAL_PI * radius / (cell_spacing * sd) / 4) * 4, FEWEST_CELLS);
    const size_t cells = (size_t)fmin(wanted, fmin((double)most_cells, MOST_CELLS));
    const double along = overlap * 2 * RCAL_PI * radius / (double)cells;
    const double bulge = hypot(radius, along) - radius;
    return (rcal_ring){x,
                       y,
                       radius,
                       setup->axis,
                       cells,
                       radial_sd * radial_sd + 2 * bulge * bulge,
                       fmax(along * along, radial_sd * radial_sd)};
}

/* A blob of weight 1 with these variances along its heading and across it. */
static rcal_blob oriented_blob(double x, double y, double heading, double along, double across) {
    const double c = cos(heading), s = sin(heading);
    return (rcal_blob){1,
                       x,
                       y,
                       heading,
                       c * c * along + s * s * across,
                       c * s * (along - across),
                       s * s * along + c * c * across};
}

rcal_blob rcal_ring_cell(const rcal_ring *ring, size_t cell) {
    const double angle = ring->phase + 2 * RCAL_PI * (double)cell / (double)ring->cells;
    return oriented_blob(ring->x + ring->radius * cos(angle), ring->y + ring->radius * sin(angle), angle,
                         ring->radial_variance, ring->tangential_variance);
}

/* The blob is where the tag is; the body's centre lies an arm's length from it. */
static void add_pose(rcal_bank *bank, const rcal_setup *setup, const rcal_blob *blob, double heading_sd,
                     const rcal_view *tag) {
    const rcal_hypothesis h = rcal_bank_add(bank, blob->weight);
    double(*covariance)[RCAL_STATES] = (double(*)[RCAL_STATES])h.covariance;
    const double arm_squared = tag->forward * tag->forward + tag->left * tag->left;
    const double arm_variance = arm_squared * (bank->turns ? heading_sd * heading_sd : 0.5);
    h.mean[RCAL_X] = blob->x;
    h.mean[RCAL_Y] = blob->y;
    covariance[0][0] = blob->xx + arm_variance;
    covariance[0][1] = covariance[1][0] = blob->xy;
    covariance[1][1] = blob->yy + arm_variance;
    if (!bank->turns) {
        covariance[RCAL_VX][RCAL_VX] = covariance[RCAL_VY][RCAL_VY] = setup->speed_sd * setup->speed_sd;
        return;
    }
    const double c = cos(blob->heading), s = sin(blob->heading);
    h.mean[RCAL_X] -= c * tag->forward - s * tag->left;
    h.mean[RCAL_Y] -= s * tag->forward + c * tag->left;
    h.mean[RCAL_HEADING] = blob->heading;
    h.mean[RCAL_BIAS] = setup->bias;
    covariance[RCAL_HEADING][RCAL_HEADING] = heading_sd * heading_sd;
    covariance[RCAL_BIAS][RCAL_BIAS] = setup->bias_sd * setup->bias_sd;
}

/* Shares the blob's weight among headings all round, starting from its own. */
static void add_every_heading(rcal_bank *bank, const rcal_setup *setup, rcal_blob blob, size_t headings,
                              const rcal_view *tag) {
    const double sector = 2 * RCAL_PI / (double)headings;
    blob.weight /= (double)headings;
    for (size_t k = 0; k < headings; k++) {
        add_pose(bank, setup, &blob, overlap * sector, tag);
        blob.heading += sector;
    }
}

void rcal_seed_start(rcal_bank *bank, const rcal_setup *setup, const rcal_start *start, double mass) {
    const rcal_view centre = {0};
    const double variance = start->position_sd * start->position_sd;
    const bool any_way = isnan(start->heading);
    const rcal_blob blob = {mass,     start->x, start->y, any_way ? setup->axis : start->heading,
                            variance, 0,        variance};
    if (any_way && bank->turns)
        add_every_heading(bank, setup, blob, HEADINGS, &centre);
    else
        add_pose(bank, setup, &blob, start->heading_sd, &centre);
}

static double distance_outside(const rcal_box *box, double x, double y) {
    return hypot(fmax(0, fmax(box->x0 - x, x - box->x1)), fmax(0, fmax(box->y0 - y, y - box->y1)));
}

static double distance_outside_hull(const rcal_setup *setup, double x, double y) {
    double outside = 0;
    for (int k = 0; k < RCAL_HULL_SIDES; k++) {
        const rcal_direction side = rcal_direction_of(setup->axis + 2 * RCAL_PI * k / RCAL_HULL_SIDES);
        const double beyond = side.c * x + side.s * y - setup->hull[k];
        outside = beyond > outside ? beyond : outside; /* fmax here crashes gcc 12 for aarch64 */
    }
    return outside;
}

/* A box that the user gave has an edge as soft as a cell is wide. Without one the prior fades away from the
 * beacons' hull, which unlike their box does not depend on which way the frame faces. */
static double prior_of(const rcal_setup *setup, const rcal_blob *cell) {
    if (setup->box_is_given) {
        const double outside = distance_outside(&setup->box, cell->x, cell->y);
        return rcal_exp(fmax(-100, -0.5 * outside * outside / (cell->xx + cell->yy)));
    }
    const double outside = distance_outside_hull(setup, cell->x, cell->y) / setup->margin;
    return fmax(exp(-0.5 * outside * outside), outside_share);
}

/* Without a box from the user, the grid lies along the axis and covers the hull with its margin. */
void rcal_seed_box(rcal_bank *bank, const rcal_setup *setup, double mass) {
    enum { QUARTER = RCAL_HULL_SIDES / 4, HALF = 2 * QUARTER };
    const rcal_view centre = {0};
    const double *hull = setup->hull, margin = setup->margin, axis = setup->box_is_given ? 0 : setup->axis;
    const rcal_box box = setup->box_is_given
                             ? setup->box
                             : (rcal_box){-hull[HALF] - margin, -hull[HALF + QUARTER] - margin,
                                          hull[0] + margin, hull[QUARTER] + margin};
    const double du = (box.x1 - box.x0) / BOX_GRID, dv = (box.y1 - box.y0) / BOX_GRID, c = cos(axis),
                 s = sin(axis);
    for (int i = 0; i < BOX_GRID; i++)
        for (int j = 0; j < BOX_GRID; j++) {
            const double u = box.x0 + (i + 0.5) * du, v = box.y0 + (j + 0.5) * dv;
            rcal_blob blob = oriented_blob(c * u - s * v, s * u + c * v, axis, du * du / 12, dv * dv / 12);
            blob.weight = prior_of(setup, &blob);
            add_pose(bank, setup, &blob, RCAL_PI / sqrt(3), &centre);
        }
    rcal_bank_scale(bank, mass / rcal_bank_mass(bank));
}

void rcal_seed_ring(rcal_bank *bank, const rcal_setup *setup, const rcal_observation *observation, double x,
                    double y, double mass) {
    const size_t room = bank->capacity - bank->count;
    const size_t headings = bank->turns ? (size_t)fmin(HEADINGS, sqrt((double)room / 2)) : 1;
    const rcal_ring ring = rcal_ring_of(setup, observation, x, y, room / headings);
    double total = 0;
    for (size_t k = 0; k < ring.cells; k++) {
        const rcal_blob cell = rcal_ring_cell(&ring, k);
        total += prior_of(setup, &cell);
    }
    for (size_t k = 0; k < ring.cells; k++) {
        rcal_blob cell = rcal_ring_cell(&ring, k);
        const double share = prior_of(setup, &cell) / total;
        cell.weight = mass * share;
        if (share > 1e-6)
            add_every_heading(bank, setup, cell, headings, &observation->tag);
    }
}

bool rcal_ring_is_possible(const rcal_setup *setup, const rcal_observation *observation, double x, double y) {
    const rcal_site *site = &setup->sites[observation->site];
    const double slack = fmin(4 * sqrt(range_variance(setup, observation)), setup->reach),
                 lowest = fabs(site->rise);
    double shortest;
    rcal_range_mean_at(&setup->calibration.mean, site->offset, 1, &lowest, &shortest, NULL);
    if (observation->range < shortest - slack)
        return false;
    /* A derived box is a guess, so without a better one only what no radio reaches is ruled out. */
    if (!setup->box_is_given || isnan(x))
        return observation->ring_radius < furthest_in_reaches * setup->reach;
    const rcal_box *box = &setup->box;
    const double furthest = hypot(fmax(x - box->x0, box->x1 - x), fmax(y - box->y0, box->y1 - y));
    return observation->ring_radius > distance_outside(box, x, y) - slack &&
           observation->ring_radius < furthest + slack;
}
