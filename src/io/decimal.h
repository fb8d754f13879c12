/* Numbers to and from decimal text, correctly rounded and in no locale. The parsers read eight bytes at a time, so
 * their text must be followed by eight readable bytes. */
#ifndef CORRIE_IO_DECIMAL_H
#define CORRIE_IO_DECIMAL_H

#include <string.h>

#include "core/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "text and .npy data are handled as little-endian words");

enum {
    CORRIE_REAL_TEXT = 32,    /* room for a printed double, a separator, and the printer's overrun */
    CORRIE_INTEGER_TEXT = 24, /* likewise for an integer */
    CORRIE_LEAST_POWER = -327,
    CORRIE_GREATEST_POWER = 341
};

/* 10^q = (high + low / 2^64 + d) * 2^exponent, where 2^63 <= high and 0 <= d < 2^-64. */
typedef struct corrie_power_of_ten {
    uint64_t high, low;
    int64_t exponent;
} corrie_power_of_ten;

extern corrie_power_of_ten corrie_powers_of_ten[CORRIE_GREATEST_POWER - CORRIE_LEAST_POWER + 1];

/* Fills the table, once. Call it before anything else here. */
void corrie_decimal_prepare(void);

/* Print as "%.17g" and "%llu" do, with no terminator, and return the end. */
char *corrie_print_real(char *to, double value);
char *corrie_print_integer(char *to, uint64_t value);

/* The magnitude of the digits in [begin, end), which may hold one decimal mark, times 10^exponent. */
double corrie_long_decimal(const char *begin, const char *end, int64_t exponent);

CORRIE_ALWAYS_INLINE bool corrie_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* Appends a run of digits to *number, modulo 2^64, and returns its end. */
CORRIE_ALWAYS_INLINE const char *corrie_scan_digits(const char *at, uint64_t *number) {
    static const uint32_t scale[9] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (;;) {
        uint64_t word;
        memcpy(&word, at, 8);
        word ^= 0x3030303030303030U;
        const uint64_t not_digits = ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
        int count = 8;
        if (not_digits) {
            count = __builtin_ctzll(not_digits) >> 3;
            word = word << 8 << (56 - 8 * count);
        }
        /* Neighbours merge into pairs, then fours, then eight. */
        word = (word * (10 * 256 + 1) >> 8) & 0x00FF00FF00FF00FFU;
        word = (word * (100 * 65536 + 1) >> 16) & 0x0000FFFF0000FFFFU;
        *number = *number * scale[count] + (word * (10000 * 4294967296U + 1) >> 32);
        if (not_digits)
            return at + count;
        at += 8;
        if (!corrie_is_digit(*at))
            return at;
    }
}

/* Rounds digits * 10^power to a normal double, unless it lies too near a tie to tell. The product of the leading 64
 * bits of each factor falls short by less than `slack` units in its last place: 2, or more if digits were dropped.
 * (The method is Eisel's and Lemire's.) */
CORRIE_ALWAYS_INLINE bool corrie_round_decimal(uint64_t digits, int64_t power, uint64_t slack, double *value) {
    if (digits == 0) {
        *value = 0;
        return true;
    }
    if (power < CORRIE_LEAST_POWER || power > CORRIE_GREATEST_POWER)
        return false;
    const corrie_power_of_ten *ten = &corrie_powers_of_ten[power - CORRIE_LEAST_POWER];
    const int zeros = __builtin_clzll(digits);
    const uint64_t product = (uint64_t)((unsigned __int128)(digits << zeros) * ten->high >> 64);
    const int spare = 10 + (int)(product >> 63);
    const uint64_t half = (uint64_t)1 << (spare - 1), rest = product & (2 * half - 1);
    const int64_t biased = ten->exponent + 64 - zeros + spare + 1075;
    if (half - rest <= slack || biased < 1 || biased > 2045)
        return false;
    const uint64_t bits = ((uint64_t)(biased - 1) << 52) + (product >> spare) + (rest > half);
    memcpy(value, &bits, 8);
    return true;
}

/* Reads "e5", "D+03" and the like if they are there, and returns the end. */
CORRIE_ALWAYS_INLINE const char *corrie_scan_exponent(const char *at, int64_t *exponent) {
    if ((*at | 0x21) != 'e') /* d, D, e or E */
        return at;
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (!corrie_is_digit(*digit))
        return at;
    int64_t size = 0;
    for (; corrie_is_digit(*digit); digit++)
        size = corrie_min(size * 10 + (*digit - '0'), INT64_MAX / 100);
    *exponent = at[1] == '-' ? -size : size;
    return digit;
}

/* Reads a finite number whose decimal mark is `mark`. Returns its end, or NULL if there is none or it overflows. */
CORRIE_ALWAYS_INLINE const char *corrie_scan_real(const char *at, char mark, double *value) {
    const uint64_t negative = *at == '-';
    at += negative | (*at == '+');
    const char *const begin = at;
    uint64_t digits = 0;
    for (; corrie_is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    int64_t count = at - begin, decimals = 0, exponent = 0;
    if (*at == mark) {
        const char *const fraction = at + 1;
        at = corrie_scan_digits(fraction, &digits);
        decimals = at - fraction;
        count += decimals;
    }
    if (count == 0)
        return NULL;
    const char *const end = corrie_scan_exponent(at, &exponent);
    double magnitude;
    if (__builtin_expect(count > 19 || !corrie_round_decimal(digits, exponent - decimals, 2, &magnitude), 0)) {
        magnitude = corrie_long_decimal(begin, at, exponent - decimals);
        if (__builtin_isinf(magnitude))
            return NULL;
    }
    uint64_t bits;
    memcpy(&bits, &magnitude, 8);
    bits |= negative << 63;
    memcpy(value, &bits, 8);
    return end;
}

#endif
