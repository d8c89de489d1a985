#include "plots/scale.h"

#include <math.h>
#include <string.h>

static const rcal_interval nothing = {INFINITY, -INFINITY};

/* Values so large that a range around them could overflow are left off the panel. */
static bool drawable(double value) {
    return fabs(value) < 1e300;
}

static void include(rcal_interval *interval, double value) {
    if (drawable(value))
        *interval = (rcal_interval){fmin(interval->low, value), fmax(interval->high, value)};
}

double rcal_bar_half_width(const rcal_series *bars) {
    double gap = INFINITY;
    for (size_t i = 1; i < bars->count; i++)
        if (bars->data[i].x != bars->data[i - 1].x)
            gap = fmin(gap, fabs(bars->data[i].x - bars->data[i - 1].x));
    return 0.45 * bars->pen.size * (isfinite(gap) ? gap : 1);
}

static void include_series(rcal_viewport *view, const rcal_series *series) {
    const double reach = series->mark == RCAL_BARS ? rcal_bar_half_width(series) : 0;
    const bool spans = series->mark >= RCAL_BAND;
    for (size_t i = 0; i < series->count; i++) {
        const rcal_datum *datum = &series->data[i];
        if (series->role == RCAL_DATA && !spans && !(drawable(datum->x) && drawable(datum->y)))
            continue;
        include(&view->x, datum->x - reach);
        include(&view->x, datum->x + reach);
        include(&view->y, datum->y);
        include(series->mark == RCAL_X_ERRORS ? &view->x : &view->y, datum->high);
    }
    if (series->mark == RCAL_BARS && !series->panel->axes.y.log)
        include(&view->y, 0);
}

/* Gives the data a margin, applies the ends that the axis fixes, and opens an interval that has no width. */
static rcal_interval settle(rcal_interval data, const rcal_axis *axis, double margin) {
    const bool fixed_low = drawable(axis->low), fixed_high = drawable(axis->high);
    if (data.low > data.high)
        data = (rcal_interval){0, 1};
    double low = fixed_low ? axis->low : data.low, high = fixed_high ? axis->high : data.high;
    const double size = fmax(fabs(low), fabs(high));
    if (high - low > 1e-12 * size + 1e-300) {
        const double pad = margin * (high - low);
        return (rcal_interval){fixed_low ? low : low - pad, fixed_high ? high : high + pad};
    }
    const double opening = size > 1e-290 && size < 1 ? 0.1 * size : fmax(1, 1e-9 * size);
    if (fixed_low)
        return (rcal_interval){low, low + opening};
    return (rcal_interval){high - opening, fixed_high ? high : high + opening};
}

static rcal_interval with_width(rcal_interval interval, double width) {
    const double middle = (interval.low + interval.high) / 2;
    return (rcal_interval){middle - width / 2, middle + width / 2};
}

rcal_viewport rcal_panel_view(const rcal_panel *panel, double width, double height) {
    rcal_viewport view = {nothing, nothing};
    for (const rcal_series *series = panel->series; series; series = series->next)
        include_series(&view, series);
    view.x = settle(view.x, &panel->axes.x, 10 / width);
    view.y = settle(view.y, &panel->axes.y, (panel->axes.equal ? 20 : 10) / height);
    if (panel->axes.equal) {
        const double per_pixel =
            fmax((view.x.high - view.x.low) / width, (view.y.high - view.y.low) / height);
        view = (rcal_viewport){with_width(view.x, per_pixel * width), with_width(view.y, per_pixel * height)};
    }
    return view;
}

/* The smallest of 1, 2 or 5 times a power of ten that is at least `least`. */
static double round_step(double least) {
    const double power = pow(10, floor(log10(least))), digit = least / power;
    if (digit <= 1)
        return power;
    if (digit <= 2)
        return 2 * power;
    return digit <= 5 ? 5 * power : 10 * power;
}

static void add_tick(rcal_ticks *ticks, double position, double value, double step) {
    if (ticks->count == RCAL_MAX_TICKS)
        return;
    char *text = ticks->text[ticks->count];
    const int decimals = (int)fmax(0, -floor(log10(step) + 1e-9));
    if (value == 0)
        snprintf(text, sizeof ticks->text[0], "0");
    else if (decimals <= 5 && fabs(value) < 1e11 && step < 1e7)
        snprintf(text, sizeof ticks->text[0], "%.*f", decimals, value);
    else
        snprintf(text, sizeof ticks->text[0], "%.12g", value);
    ticks->position[ticks->count++] = position;
    ticks->longest = strlen(text) > ticks->longest ? strlen(text) : ticks->longest;
}

static rcal_ticks linear_ticks(rcal_interval interval, double most, bool whole) {
    rcal_ticks ticks = {0};
    const double step = fmax(round_step((interval.high - interval.low) / most), whole ? 1 : 0);
    const double first = ceil(interval.low / step - 1e-9);
    for (int i = 0; i < RCAL_MAX_TICKS && (first + i) * step <= interval.high + 1e-9 * step; i++)
        add_tick(&ticks, (first + i) * step, (first + i) * step, step);
    return ticks;
}

static rcal_ticks logarithmic_ticks(rcal_interval interval, double most) {
    const double decades = interval.high - interval.low;
    if (decades < 0.9) {
        const rcal_interval plain = {pow(10, interval.low), pow(10, interval.high)};
        rcal_ticks ticks = linear_ticks(plain, most, false);
        for (size_t i = 0; i < ticks.count; i++)
            ticks.position[i] = log10(ticks.position[i]);
        return ticks;
    }
    static const double digits[] = {1, 2, 5};
    const size_t per_decade = 3 * decades <= fmax(most, 5) ? RCAL_COUNT(digits) : 1;
    const int stride = (int)fmax(1, round_step(decades / most));
    rcal_ticks ticks = {0};
    for (int power = (int)floor(interval.low / stride) * stride; power <= interval.high; power += stride) {
        for (size_t i = 0; i < per_decade; i++) {
            const double position = power + log10(digits[i]), decade = pow(10, power);
            if (position >= interval.low - 1e-9 && position <= interval.high + 1e-9)
                add_tick(&ticks, position, digits[i] * decade, power < -4 ? 1e-9 : decade);
        }
    }
    return ticks;
}

/* One tick gives no scale, so there are at least two, however tight the room. */
static rcal_ticks spaced_ticks(const rcal_axis *axis, rcal_interval interval, double room) {
    rcal_ticks ticks = {0};
    for (int more = 0; more < 4 && ticks.count < 2; more++) {
        const double most = fmin(fmax(room, 2.5), 12) + more;
        ticks = axis->log ? logarithmic_ticks(interval, most) : linear_ticks(interval, most, axis->whole);
    }
    return ticks;
}

rcal_ticks rcal_axis_ticks(const rcal_axis *axis, rcal_interval interval, double pixels, bool horizontal) {
    if (axis->bare)
        return (rcal_ticks){0};
    const rcal_ticks ticks = spaced_ticks(axis, interval, pixels / (horizontal ? 42 : 26));
    const double needed = 7.0 * (double)ticks.longest + 14;
    return horizontal && needed > 42 ? spaced_ticks(axis, interval, pixels / needed) : ticks;
}
