/* Powers of five up to 5^27 fit in 64 bits, so the numbers that logs hold convert exactly with one 128-bit
 * product or quotient. The rest go through the C library, whose strtod and printf would make whole commands
 * slower by a fifth or more. */
#include "data/table/number.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 wide;

enum { MAX_POWER = 27, MAX_DIGITS = 19, MAX_TEXT = 400 };

static const uint64_t power_of_five[MAX_POWER + 1] = {
    /* clang-format off */
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125,
    6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625,
    476837158203125, 2384185791015625, 11920928955078125, 59604644775390625, 298023223876953125,
    1490116119384765625, 7450580596923828125,
    /* clang-format on */
};

typedef struct {
    uint64_t digits;
    int exponent; /* the value is digits 10^exponent */
} decimal;

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double round_to_double(decimal number) {
    if (number.exponent >= 0)
        return (double)((wide)number.digits * power_of_five[number.exponent]) * power_of_two(number.exponent);
    const uint64_t divisor = power_of_five[-number.exponent];
    if ((number.digits | divisor) >> 53 == 0)
        return (double)number.digits / (double)divisor * power_of_two(number.exponent);
    /* A quotient of 62 or 63 bits, whose last bit says whether anything remained, rounds correctly. */
    const int shift = 62 + __builtin_clzll(number.digits) - __builtin_clzll(divisor);
    const wide dividend = (wide)number.digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    const uint64_t sticky = (wide)quotient * divisor != dividend;
    return (double)(int64_t)(quotient | sticky) * power_of_two(number.exponent - shift);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *scan_digits(const char *c, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; is_digit(*c); c++)
        sum = 10 * sum + (uint64_t)(*c - '0');
    *digits = sum;
    return c;
}

/* True when the text is empty or is an exponent, which it adds. */
static bool scan_exponent(const char *c, int *exponent) {
    if (*c != 'e' && *c != 'E')
        return *c == '\0';
    const bool negative = *++c == '-';
    c += negative || *c == '+';
    if (!is_digit(*c))
        return false;
    int size = 0;
    for (; is_digit(*c); c++)
        size = size < 100000 ? 10 * size + (*c - '0') : size;
    *exponent += negative ? -size : size;
    return *c == '\0';
}

/* Written without its point, a number means the same to strtod in every locale. */
static double parse_slowly(const char *start, const char *end, int exponent) {
    char text[MAX_TEXT + 16];
    size_t length = 0;
    for (const char *c = start; c < end; c++)
        if (*c != '.')
            text[length++] = *c;
    snprintf(text + length, sizeof text - length, "e%d", exponent);
    return strtod(text, NULL);
}

bool rcal_number_parse(const char *text, int power, double *value) {
    const bool negative = *text == '-';
    const char *start = text + (negative || *text == '+');
    decimal number = {0, power};
    const char *point = scan_digits(start, &number.digits);
    const char *end = *point == '.' ? scan_digits(point + 1, &number.digits) : point;
    ptrdiff_t count = end - start - (end != point);
    if (count == 0 || count > MAX_TEXT || !scan_exponent(end, &number.exponent))
        return false;
    number.exponent -= (int)(count - (point - start));
    for (const char *c = start; count > MAX_DIGITS && (*c == '0' || *c == '.'); c++)
        count -= *c == '0';
    const bool fast = count <= MAX_DIGITS && abs(number.exponent) <= MAX_POWER;
    const double size = fast ? round_to_double(number) : parse_slowly(start, end, number.exponent);
    *value = negative ? -size : size;
    return true;
}

static decimal shorten_slowly(double size) {
    decimal number = {0};
    for (int precision = 14; precision <= 16; precision++) {
        char text[2 * RCAL_NUMBER_SIZE];
        snprintf(text, sizeof text, "%.*e", precision, size);
        const char *exponent = strchr(text, 'e');
        number = (decimal){(uint64_t)(text[0] - '0'), -precision};
        scan_digits(exponent - precision, &number.digits);
        scan_exponent(exponent, &number.exponent);
        snprintf(text, sizeof text, "%llue%d", (unsigned long long)number.digits, number.exponent);
        if (strtod(text, NULL) == size)
            break;
    }
    for (; number.digits % 10 == 0; number.exponent++)
        number.digits /= 10;
    return number;
}

/* Scales the interval of reals that round to `size` up to 17 or 18 digits, then drops digits while an
 * integer still lies inside it (Adams 2018, "Ryu: fast float-to-string conversion"). */
static decimal shorten(double size) {
    uint64_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    const int binary = (int)(bits >> 52) - 1022;
    const uint64_t mantissa = bits << 12 >> 12 | 1ULL << 52;
    const int power = 16 - ((binary - 1) * 78913 >> 18); /* 78913 / 2^18 is log10(2) */
    const int shift = 55 - binary - power;
    if (power < 0 || power > MAX_POWER || shift < 2)
        return shorten_slowly(size);
    const wide unit = power_of_five[power];
    const wide middle = unit * mantissa * 4;
    uint64_t below = (uint64_t)((middle - (mantissa == 1ULL << 52 ? unit : 2 * unit)) >> shift);
    uint64_t top = (uint64_t)((middle + 2 * unit - 1) >> shift);
    decimal number = {(uint64_t)(middle >> shift), -power};
    bool round_up = (middle >> (shift - 1)) & 1;
#pragma GCC unroll 2
    for (int places = 4; places > 0; places -= 3) {
        const uint64_t ten = places == 4 ? 10000 : 10;
        for (; top / ten > below / ten; number.exponent += places) {
            round_up = number.digits % ten >= ten / 2;
            number.digits /= ten;
            below /= ten;
            top /= ten;
        }
    }
    number.digits += number.digits == below || (round_up && number.digits < top);
    return number;
}

static char *append(char *out, const char *text, int count) {
    return mempcpy(out, text, (size_t)count);
}

static char *lay_out(decimal number, char *out) {
    static const char zeros[] = "0000000000000000";
    static const char pairs[] =
        "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
        "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
        "8081828384858687888990919293949596979899";
    char buffer[MAX_DIGITS + 1];
    char *digits = buffer + sizeof buffer;
    for (; number.digits >= 10; number.digits /= 100)
        digits = memcpy(digits - 2, pairs + 2 * (number.digits % 100), 2);
    if (number.digits > 0)
        *--digits = (char)('0' + number.digits);
    const int count = (int)(buffer + sizeof buffer - digits);
    const int whole = count + number.exponent;
    if (whole > 16 || whole < -4) {
        out = append(append(append(out, digits, 1), ".", count > 1), digits + 1, count - 1);
        return out + snprintf(out, sizeof "e-308", "e%d", whole - 1);
    }
    if (whole <= 0)
        return append(append(append(out, "0.", 2), zeros, -whole), digits, count);
    if (whole >= count)
        return append(append(out, digits, count), zeros, whole - count);
    return append(append(append(out, digits, whole), ".", 1), digits + whole, count - whole);
}

size_t rcal_number_format(double value, char text[RCAL_NUMBER_SIZE]) {
    char *end = append(text, "-", signbit(value) && !isnan(value));
    if (!isfinite(value))
        end = append(end, isnan(value) ? "nan" : "inf", 3);
    else if (value == 0)
        end = append(end, "0", 1);
    else
        end = lay_out(shorten(fabs(value)), end);
    *end = '\0';
    return (size_t)(end - text);
}
