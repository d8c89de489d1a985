#include "filter/replay/player.h"

#include "model/numeric/order.h"

#include <math.h>

rcal_player rcal_player_at(rcal_filter *filter, const rcal_run *run, double start) {
    const size_t ended = RCAL_LOWER_BOUND(run->steps, run->step_count, time, nextafter(start, INFINITY));
    return (rcal_player){.run = run,
                         .filter = filter,
                         .lag = rcal_filter_calibration(filter)->mean.time_offset,
                         .next_step = rcal_filter_settings(filter)->odometry ? ended : run->step_count,
                         .kidnap = {.after = NAN}};
}

static void feed_steps(rcal_player *player, double time) {
    const rcal_run *run = player->run;
    for (; player->next_step < run->step_count && run->steps[player->next_step].time <= time;
         player->next_step++) {
        if (rcal_filter_step(player->filter, &run->steps[player->next_step]))
            player->steps_used++;
        else
            player->steps_refused++;
    }
}

void rcal_player_advance(rcal_player *player, double time) {
    if (player->kidnap.after <= time) {
        feed_steps(player, player->kidnap.after);
        rcal_filter_displace(player->filter, player->kidnap.dx, player->kidnap.dy, player->kidnap.dheading);
        player->kidnap.after = NAN;
    }
    feed_steps(player, time);
}

void rcal_player_range(rcal_player *player, size_t index) {
    const rcal_range *range = &player->run->ranges[index];
    rcal_player_advance(player, range->time + player->lag);
    player->ranges_used += rcal_filter_measure(player->filter, range);
}

size_t rcal_first_range_from(const rcal_run *run, double time) {
    return RCAL_LOWER_BOUND(run->ranges, run->range_count, time, time - RCAL_CLOCK_SLACK);
}

void rcal_window_begin(rcal_window *window, const rcal_player *player, double start, double length) {
    window->start = start;
    window->length = length;
    window->passed = 0;
    window->last = rcal_first_range_from(player->run, start);
}

rcal_decision rcal_window_next(rcal_window *window, const rcal_player *player) {
    const rcal_run *run = player->run;
    const double end = window->start + (double)++window->passed * window->length;
    window->first = window->last;
    while (window->last < run->range_count && run->ranges[window->last].time < end - RCAL_CLOCK_SLACK)
        window->last++;
    rcal_decision decision = {.start = end - window->length + player->lag,
                              .end = end + player->lag,
                              .beacons = window->beacons,
                              .ranges = window->ranges,
                              .player = player};
    if (window->first == window->last)
        return decision;
    for (size_t j = 0; j < run->beacon_count; j++)
        window->ranges[j] = window->last;
    for (size_t i = window->last; i-- > window->first;)
        window->ranges[run->ranges[i].beacon] = i;
    for (size_t j = 0; j < run->beacon_count; j++)
        if (window->ranges[j] != window->last) {
            window->beacons[decision.count] = j;
            window->ranges[decision.count++] = window->ranges[j];
        }
    return decision;
}
