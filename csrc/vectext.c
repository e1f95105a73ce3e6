#include "vectext.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MIN_POWER = -32, MAX_POWER = 64, MAX_DECIMALS = 14, MAX_DIGITS = 19 };

static const double POWERS[MAX_POWER - MIN_POWER + 1] = {
    1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22, 1e-21, 1e-20,
    1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6,
    1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27,
    1e28, 1e29, 1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 1e39, 1e40, 1e41, 1e42, 1e43,
    1e44, 1e45, 1e46, 1e47, 1e48, 1e49, 1e50, 1e51, 1e52, 1e53, 1e54, 1e55, 1e56, 1e57, 1e58, 1e59,
    1e60, 1e61, 1e62, 1e63, 1e64,
};

static double ten_to(int power) { return POWERS[power - MIN_POWER]; }

static double two_to(int power) {
    uint64_t bits = (uint64_t)(power + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The digits of a positive float, which is digits / 10^decimals. Scaled so that the gap between
 * floats is from 1 to 10, the nearest whole number always reads back, and at most one multiple of
 * ten does: that one is shorter. The scaled value is under 2^29, so a double has bits to spare. */
static uint32_t shortest_digits(float value, uint32_t bits, int *decimals) {
    int exponent = (int)(bits >> 23);
    /* Below a power of two the gap is half as wide. */
    int gap = (exponent ? exponent : 1) - 150 - (exponent > 1 && !(bits & 0x7FFFFF));
    *decimals = 64 - ((gap * 78913 + (64 << 18)) >> 18); /* -floor(gap * log10(2)) */
    double scale = ten_to(*decimals), scaled = value * scale;
    uint32_t nearest = (uint32_t)(scaled + 0.5), tens = (uint32_t)(scaled * 0.1 + 0.5) * 10;
    uint32_t shorter = fabs(tens - scaled) < two_to(gap) * scale * 0.4999999;
    return nearest + ((tens - nearest) & (0u - shorter));
}

/* Eight digits, one a byte, the first in the lowest. Each step halves every lane at once, dividing
 * by a multiplication: x / 100 = x * 10486 >> 20 below 10^4; x / 10 = x * 103 >> 10 below 100. */
static uint64_t spread_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t high = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t twos = high | (fours - high * 100) << 16;
    high = (twos * 103 >> 10) & 0x000F000F000F000F;
    return high | (twos - high * 10) << 8;
}

/* Writes the nine digits of `number` before `end`. `low` is its last eight, spread. */
static void put_digits(uint32_t number, uint64_t low, char *end) {
    low |= 0x3030303030303030; /* little-endian, as conllu.c asserts */
    end[-9] = (char)('0' + number / 100000000);
    memcpy(end - 8, &low, sizeof low);
}

static char *format_number(float value, uint32_t bits, char *out) {
    *out = '-';
    out += bits >> 31;
    bits &= 0x7FFFFFFF;
    if (!bits) return (char *)memcpy(out, "0.0", 3) + 3;

    int decimals;
    uint32_t number = shortest_digits(fabsf(value), bits, &decimals);
    uint64_t low = spread_digits(number % 100000000);
    if (bits < 0x3F800000 && decimals <= MAX_DECIMALS && low) {
        /* Below 1, as nearly all are, there are 8 decimals or more: no digit needs moving. */
        char *end = out + 2 + decimals;
        memset(out, '0', 8);
        put_digits(number, low, end);
        out[1] = '.';
        return end - __builtin_clzll(low) / 8;
    }

    /* Sixteen digits, and slack for copies of a fixed size. */
    char digits[32] = "0000000";
    put_digits(number, low, digits + 16);
    int end = low ? 16 - __builtin_clzll(low) / 8 : 8;
    int first = number >= 100000000 ? 7 : 8 + __builtin_ctzll(low) / 8;
    int point = 16 - decimals, power = 0;

    if (decimals < 1 || decimals > MAX_DECIMALS) {
        power = point - first - 1;
        point = first + 1;
    }
    int whole = first < point ? point - first : 1;
    memcpy(out, digits + point - whole, 8);
    out += whole;
    *out++ = '.';
    memcpy(out, digits + point, 16);
    if (end > point) {
        out += end - point;
    } else {
        *out++ = '0';
    }
    if (power) {
        *out++ = 'e';
        *out++ = power < 0 ? '-' : '+';
        power = power < 0 ? -power : power;
        *out++ = (char)('0' + power / 10);
        *out++ = (char)('0' + power % 10);
    }
    return out;
}

size_t ev_format_row(const float *row, size_t dim, char *out) {
    char *at = out;
    for (size_t i = 0; i < dim; i++) {
        uint32_t bits;
        memcpy(&bits, row + i, sizeof bits);
        if ((bits & 0x7F800000) == 0x7F800000) return 0;
        *at++ = ' ';
        at = format_number(row[i], bits, at);
    }
    *at++ = '\n';
    return (size_t)(at - out);
}

static bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }
static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

static const char *skip_blanks(const char *at) {
    while (is_blank(*at)) at++;
    return at;
}

/* The leading digits of a mantissa too long for 64 bits. Those dropped raise `power`. */
static uint64_t leading_digits(const char *at, const char *end, int64_t *power) {
    uint64_t digits = 0;
    for (; at < end; at++) {
        if (*at == '.') continue;
        if (digits < 1000000000000000000) {
            digits = digits * 10 + (uint64_t)(*at - '0');
        } else {
            ++*power;
        }
    }
    return digits;
}

/* Returns the end of the number, or NULL. The line's newline stops every loop. */
static const char *parse_number(const char *at, float *value) {
    uint32_t negative = *at == '-';
    at += negative | (*at == '+');
    const char *start = at;
    uint64_t digits = 0;
    int64_t power = 0;
    for (; is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
    ptrdiff_t count = at - start;
    if (*at == '.') {
        const char *fraction = ++at;
        for (; is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
        power = fraction - at;
        count -= power;
    }
    if (!count) return NULL;
    if (count > MAX_DIGITS) digits = leading_digits(start, at, &power);
    if ((*at | 0x20) == 'e') {
        bool down = *++at == '-';
        at += down || *at == '+';
        if (!is_digit(*at)) return NULL;
        int64_t exponent = 0;
        for (; is_digit(*at); at++) {
            if (exponent < INT32_MAX) exponent = exponent * 10 + (*at - '0');
        }
        power += down ? -exponent : exponent;
    }

    /* Powers up to 22 are exact, so for 15 digits this is the correctly rounded double. */
    double size = power < -MAX_POWER ? 0
                  : power <= 0       ? (double)digits / ten_to((int)-power)
                                     : (double)digits * ten_to(power < 39 ? (int)power : 39);
    if (size >= 0x1.ffffffp127) return NULL;
    float rounded = (float)size;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    bits |= negative << 31; /* a branch on the sign would miss half the time */
    memcpy(value, &bits, sizeof bits);
    return at;
}

/* Whether the rest of the line is exactly `dim` numbers, each after a blank. */
static bool parse_numbers(const char *at, size_t dim, float *row) {
    for (size_t i = 0; i < dim; i++) {
        if (!is_blank(*at)) return false;
        at = parse_number(skip_blanks(at + 1), row + i);
        if (!at) return false;
    }
    return *skip_blanks(at) == '\n';
}

/* Where the blanks before the last `dim` fields of a line begin. */
static const char *before_last_fields(const char *line, const char *end, size_t dim) {
    while (end > line && is_blank(end[-1])) end--;
    for (size_t i = 0; i < dim && end > line; i++) {
        while (end > line && !is_blank(end[-1])) end--;
        while (end > line && is_blank(end[-1])) end--;
    }
    return end;
}

ev_parsed ev_parse_rows(const char *text, size_t size, size_t dim, size_t max_rows, float *matrix,
                        char *keys) {
    ev_parsed done = {0, 0, 0, 0};
    if (!size || text[size - 1] != '\n') return done;
    bool after_blank_line = false;
    while (done.bytes < size && done.rows < max_rows) {
        const char *line = text + done.bytes, *end = memchr(line, '\n', size - done.bytes);
        const char *key = skip_blanks(line), *key_end = key;
        bool blank_line = key == end;
        if (!blank_line) {
            float *row = matrix + done.rows * dim;
            while (key_end < end && !is_blank(*key_end)) key_end++;
            if (!parse_numbers(key_end, dim, row)) {
                key_end = before_last_fields(line, end, dim);
                if (!parse_numbers(key_end, dim, row)) break;
            }
            if (key_end < key) { /* only blanks come before the numbers */
                if (after_blank_line) break;
                key_end = key - 1;
                key = line;
            }
            size_t length = (size_t)(key_end - key);
            memcpy(keys + done.key_bytes, key, length);
            done.key_bytes += length;
            keys[done.key_bytes++] = '\n';
            done.rows++;
        }
        after_blank_line = blank_line;
        done.lines++;
        done.bytes = (size_t)(end + 1 - text);
    }
    return done;
}
