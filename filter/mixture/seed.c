#include "filter/mixture/seed.h"

enum { MOST_HEADINGS = 16, FEWEST_CELLS = 8, CELLS_FOR_EACH_HEADING = 6 };

/* Neighbours' sd over their spacing: wide enough that their sum is flat to 0.2%. */
static const double overlap = 0.6;
/* Across a cell, the ring leaves its tangent by this share of the range's sd. */
static const double cell_bulge = 0.02;
/* The prior density far from the beacons, against that among them. */
static const double outside_share = 0.005;

static const double furthest_in_reaches = 1000;

static double range_variance(const rcal_setup *setup, const rcal_observation *observation) {
    const double sd = rcal_noise_sigma_at(&setup->calibration.noise, observation->distance);
    return sd * sd + observation->parameter_variance + observation->motion_variance;
}

static double ring_radius(const rcal_observation *observation) {
    const double rise = rcal_path_rise(observation->paths[0].path);
    return sqrt(fmax(0, observation->distance * observation->distance - rise * rise));
}

rcal_shell rcal_shell_of(const rcal_setup *setup, const rcal_observation *observation, size_t axes,
                         size_t most_cells) {
    const double sd = sqrt(range_variance(setup, observation));
    const double radius = axes == 3 ? observation->distance : ring_radius(observation);
    /* Under a beacon, a small error in the range is a large one in the plane. */
    const double radial_sd = sqrt(radius * radius + sd * (2 * observation->distance + sd)) - radius;
    const double steps = radius / (fmax(sqrt(2 * radius * cell_bulge * sd), sd) / overlap);
    const double wanted = fmax(axes == 3 ? 4 * RCAL_PI * steps * steps : 2 * RCAL_PI * steps, FEWEST_CELLS);
    const double cells = fmin(4 * ceil(wanted / 4), (double)most_cells);
    const double along = overlap * radius * (axes == 3 ? sqrt(4 * RCAL_PI / cells) : 2 * RCAL_PI / cells);
    const double bulge = sqrt(radius * radius + (double)(axes - 1) * along * along) - radius;
    return (rcal_shell){axes,
                        (size_t)cells,
                        radius,
                        setup->axis,
                        radial_sd * radial_sd + 2 * bulge * bulge,
                        fmax(along * along, radial_sd * radial_sd)};
}

/* A sphere's cells lie on a golden-angle spiral, each half the mirror image of the other. */
rcal_cell rcal_shell_cell(const rcal_shell *shell, size_t index) {
    const size_t level = index / 2;
    const double cells = (double)shell->cells, side = index % 2 ? -1 : 1;
    const double up = shell->axes == 3 ? side * fmin((double)(2 * level + 1) / cells, 1) : 0,
                 out = sqrt(1 - up * up);
    const double angle =
        shell->axes == 3 ? (double)level * RCAL_GOLDEN_ANGLE : 2 * RCAL_PI * (double)index / cells;
    rcal_cell cell = {.heading = rcal_principal_angle(shell->phase + angle), .weight = 1};
    const rcal_direction ray = rcal_direction_of(cell.heading);
    const double u[3] = {out * ray.c, out * ray.s, up};
    for (size_t i = 0; i < 3; i++) {
        cell.position[i] = shell->radius * u[i];
        for (size_t j = 0; j < 3; j++)
            cell.covariance[i][j] = (shell->radial_variance - shell->tangential_variance) * (u[i] * u[j]);
        cell.covariance[i][i] += shell->tangential_variance;
    }
    return cell;
}

/* The cell is where a point is that lies at `arm` from the state, in the body frame. */
static void add_pose(rcal_bank *bank, const rcal_cell *cell, double heading_sd, const double arm[2]) {
    const rcal_motion_model *model = bank->model;
    const rcal_hypothesis h = rcal_bank_add(bank, cell->weight);
    const size_t diagonal = bank->width + 1, heading = model->heading;
    for (size_t i = 0; i < model->axes; i++) {
        h.mean[i] = cell->position[i];
        for (size_t j = 0; j < model->axes; j++)
            h.covariance[i * bank->width + j] = cell->covariance[i][j];
        if (model->velocity < bank->motion)
            h.covariance[(model->velocity + i) * diagonal] = model->velocity_sd[i] * model->velocity_sd[i];
    }
    if (!heading)
        return;
    const rcal_direction facing = rcal_direction_of(cell->heading);
    const double swing = (arm[0] * arm[0] + arm[1] * arm[1]) * heading_sd * heading_sd;
    h.mean[RCAL_X] -= facing.c * arm[0] - facing.s * arm[1];
    h.mean[RCAL_Y] -= facing.s * arm[0] + facing.c * arm[1];
    h.mean[heading] = cell->heading;
    h.mean[heading + 1] = model->rate;
    h.covariance[0] += swing;
    h.covariance[diagonal] += swing;
    h.covariance[heading * diagonal] = heading_sd * heading_sd;
    h.covariance[(heading + 1) * diagonal] = model->rate_sd * model->rate_sd;
}

/* Shares the cell's weight among headings all round, starting from its own. */
static void add_every_heading(rcal_bank *bank, rcal_cell cell, size_t headings, const double arm[2]) {
    const double sector = 2 * RCAL_PI / (double)headings;
    cell.weight /= (double)headings;
    for (size_t k = 0; k < headings; k++) {
        add_pose(bank, &cell, fmin(overlap * sector, RCAL_PI / sqrt(3)), arm);
        cell.heading += sector;
    }
}

/* A heading that only turns the tags is far more forgiving than one that steers the odometry. */
static size_t headings_for(const rcal_motion_model *model, size_t room) {
    const double most = !model->heading ? 1 : rcal_motion_has_odometry(model) ? MOST_HEADINGS : 4;
    return (size_t)fmax(1,
                        fmin(most, sqrt((double)room / CELLS_FOR_EACH_HEADING / (double)(model->axes - 1))));
}

static const double no_arm[2];

void rcal_seed_start(rcal_bank *bank, const rcal_setup *setup, const rcal_start *start, double mass) {
    const double variance = start->position_sd * start->position_sd;
    const bool any_way = isnan(start->heading);
    const rcal_cell cell = {{start->x, start->y, 0},
                            {{variance}, {0, variance}, {0, 0, setup->height_sd * setup->height_sd}},
                            any_way ? setup->axis : start->heading,
                            mass};
    if (any_way)
        add_every_heading(bank, cell, headings_for(bank->model, SIZE_MAX), no_arm);
    else
        add_pose(bank, &cell, start->heading_sd, no_arm);
}

static double distance_outside(const rcal_box *box, double x, double y) {
    return hypot(fmax(0, fmax(box->x0 - x, x - box->x1)), fmax(0, fmax(box->y0 - y, y - box->y1)));
}

static double distance_outside_hull(const rcal_setup *setup, double x, double y) {
    const rcal_direction step = rcal_direction_of(2 * RCAL_PI / RCAL_HULL_SIDES);
    rcal_direction side = rcal_direction_of(setup->axis);
    double outside = 0;
    for (int k = 0; k < RCAL_HULL_SIDES / 2; k++) {
        const double along = side.c * x + side.s * y;
        const double ahead = along - setup->hull[k], behind = -along - setup->hull[k + RCAL_HULL_SIDES / 2];
        const double beyond = ahead > behind ? ahead : behind; /* fmax here crashes gcc 12 for aarch64 */
        outside = beyond > outside ? beyond : outside;
        side = (rcal_direction){side.c * step.c - side.s * step.s, side.s * step.c + side.c * step.s};
    }
    return outside;
}

static double fading(double outside) {
    return outside_share + (1 - outside_share) * rcal_exp(-0.5 * outside * outside);
}

double rcal_height_prior(const rcal_setup *setup, double z) {
    return fading(z / setup->height_sd);
}

/* A box that the user gave has an edge as soft as a cell is wide. Without one the prior fades away from the
 * beacons' hull, which unlike their box does not depend on which way the frame faces. */
static double prior_of(const rcal_setup *setup, const rcal_cell *cell) {
    const double x = cell->position[RCAL_X], y = cell->position[RCAL_Y];
    const double by_height = setup->motion.axes == 3 ? rcal_height_prior(setup, cell->position[RCAL_Z]) : 1;
    if (!setup->box_is_given)
        return by_height * fading(distance_outside_hull(setup, x, y) / setup->margin);
    const double outside = distance_outside(&setup->box, x, y);
    return by_height *
           rcal_exp(fmax(-100, -0.5 * outside * outside / (cell->covariance[0][0] + cell->covariance[1][1])));
}

/* Gives the hypotheses from `first` on this mass between them. */
static void share_out(rcal_bank *bank, size_t first, double mass) {
    rcal_bank added = *bank;
    added.values = rcal_bank_at(bank, first).mean;
    added.count -= first;
    rcal_bank_scale(&added, mass / rcal_bank_mass(&added));
}

/* Without a box from the user, the grid lies along the axis and covers the hull with its margin. */
void rcal_seed_site(rcal_bank *bank, const rcal_setup *setup, size_t most, double mass) {
    enum { QUARTER = RCAL_HULL_SIDES / 4, HALF = 2 * QUARTER };
    const double *hull = setup->hull, margin = setup->margin, axis = setup->box_is_given ? 0 : setup->axis;
    const rcal_box box = setup->box_is_given
                             ? setup->box
                             : (rcal_box){-hull[HALF] - margin, -hull[HALF + QUARTER] - margin,
                                          hull[0] + margin, hull[QUARTER] + margin};
    const size_t first = bank->count, headings = headings_for(bank->model, most), room = most / headings;
    const double length = box.x1 - box.x0, breadth = box.y1 - box.y0, height = 4 * setup->height_sd;
    const double even_layers = height / cbrt(length * breadth * height / (double)room);
    const size_t layers =
        bank->model->axes == 3 ? (size_t)fmax(1, fmin(round(even_layers), (double)room)) : 1;
    const size_t in_layer = room / layers;
    const size_t along = (size_t)fmax(1, fmin(sqrt((double)in_layer * length / breadth), (double)in_layer));
    const size_t across = in_layer / along;
    const double du = length / (double)along, dv = breadth / (double)across, dz = height / (double)layers;
    const double c = cos(axis), s = sin(axis), uu = pow(overlap * du, 2), vv = pow(overlap * dv, 2);
    rcal_cell cell = {.covariance = {{c * c * uu + s * s * vv, c * s * (uu - vv)},
                                     {c * s * (uu - vv), s * s * uu + c * c * vv},
                                     {0, 0, pow(overlap * dz, 2)}},
                      .heading = axis};
    for (size_t k = 0; k < along * across * layers; k++) {
        const size_t row = k / along % across, layer = k / along / across;
        const double u = box.x0 + ((double)(k % along) + 0.5) * du, v = box.y0 + ((double)row + 0.5) * dv;
        cell.position[RCAL_X] = c * u - s * v;
        cell.position[RCAL_Y] = s * u + c * v;
        cell.position[RCAL_Z] = ((double)layer + 0.5) * dz - height / 2;
        cell.weight = prior_of(setup, &cell);
        add_every_heading(bank, cell, headings, no_arm);
    }
    share_out(bank, first, mass);
}

/* A time difference leaves a hyperboloid, which the next few cut out of a grid over the site. */
void rcal_seed_observation(rcal_bank *bank, const rcal_setup *setup, const rcal_observation *observation,
                           double x, double y, double mass) {
    const size_t first = bank->count, room = bank->capacity - first,
                 headings = headings_for(bank->model, room);
    if (!rcal_is_distance(observation->kind)) {
        rcal_seed_site(bank, setup, room, mass);
        return;
    }
    const rcal_path *path = observation->paths[0].path;
    const rcal_shell shell = rcal_shell_of(setup, observation, bank->model->axes, room / headings);
    const double centre[3] = {x + path->value[RCAL_BEACON_X], y + path->value[RCAL_BEACON_Y],
                              -rcal_path_rise(path)};
    const double arm[2] = {observation->motion.forward + path->value[RCAL_LEVER_X],
                           observation->motion.left + path->value[RCAL_LEVER_Y]};
    for (size_t k = 0; k < shell.cells; k++) {
        rcal_cell cell = rcal_shell_cell(&shell, k);
        for (size_t i = 0; i < 3; i++)
            cell.position[i] += centre[i];
        cell.weight = prior_of(setup, &cell);
        add_every_heading(bank, cell, headings, arm);
    }
    share_out(bank, first, mass);
}

bool rcal_observation_is_possible(const rcal_setup *setup, const rcal_observation *observation, double x,
                                  double y) {
    const rcal_path *path = observation->paths[0].path;
    if (!rcal_is_distance(observation->kind))
        return fabs(observation->value - path->value[RCAL_BETA] +
                    observation->paths[1].path->value[RCAL_BETA]) < setup->reach;
    const bool planar = setup->motion.axes == 2;
    const double slack = fmin(4 * sqrt(range_variance(setup, observation)), setup->reach);
    double gain;
    if (observation->value <
        rcal_path_range_at(path->value, setup->terms, planar ? fabs(rcal_path_rise(path)) : 0, &gain) - slack)
        return false;
    /* A derived box is a guess, so without a better one only what no radio reaches is ruled out. */
    if (!setup->box_is_given || isnan(x) || !planar)
        return observation->distance < furthest_in_reaches * setup->reach;
    const rcal_box *box = &setup->box;
    x += path->value[RCAL_BEACON_X];
    y += path->value[RCAL_BEACON_Y];
    const double furthest = hypot(fmax(x - box->x0, box->x1 - x), fmax(y - box->y0, box->y1 - y));
    return ring_radius(observation) > distance_outside(box, x, y) - slack &&
           ring_radius(observation) < furthest + slack;
}
