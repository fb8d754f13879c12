/* The table of powers of ten, the parser's slow path, and the printer. */
#include "io/decimal.h"

#include <math.h>
#include <pthread.h>

#include "core/text.h"

corrie_power_of_ten corrie_powers_of_ten[CORRIE_GREATEST_POWER - CORRIE_LEAST_POWER + 1];

enum {
    LIMBS = 21,           /* 64-bit words that hold 2^1280 and 2^128 * 10^341 */
    DECIDING_DIGITS = 770 /* no tie between two doubles has more significant digits */
};

/* Records 10^power = limbs * 2^scale. */
static void record_power(int power, const uint64_t *limbs, int scale) {
    int top = LIMBS - 1;
    while (top > 2 && limbs[top] == 0)
        top--;
    const int zeros = __builtin_clzll(limbs[top] | 1);
    corrie_powers_of_ten[power - CORRIE_LEAST_POWER] = (corrie_power_of_ten){
        .high = limbs[top] << zeros | limbs[top - 1] >> 1 >> (63 - zeros),
        .low = limbs[top - 1] << zeros | limbs[top - 2] >> 1 >> (63 - zeros),
        .exponent = 64 * top - zeros + scale,
    };
}

static void fill_powers(void) {
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = 1};
    for (int power = 0; power <= CORRIE_GREATEST_POWER; power++) {
        record_power(power, rising, -128);
        unsigned __int128 carry = 0;
        for (int k = 0; k < LIMBS; k++) {
            carry += (unsigned __int128)rising[k] * 10;
            rising[k] = (uint64_t)carry;
            carry >>= 64;
        }
    }
    for (int power = -1; power >= CORRIE_LEAST_POWER; power--) {
        unsigned __int128 rest = 0;
        for (int k = LIMBS - 1; k >= 0; k--) {
            rest = rest << 64 | falling[k];
            falling[k] = (uint64_t)(rest / 10);
            rest %= 10;
        }
        record_power(power, falling, -64 * (LIMBS - 1));
    }
}

void corrie_decimal_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_powers);
}

double corrie_long_decimal(const char *begin, const char *end, int64_t exponent) {
    char text[DECIDING_DIGITS + 32];
    int count = 0;
    int64_t dropped = 0;
    bool inexact = false;
    uint64_t leading = 0;
    for (const char *at = begin; at < end; at++) {
        if (!corrie_is_digit(*at) || (count == 0 && *at == '0'))
            continue;
        if (count < 19)
            leading = leading * 10 + (uint64_t)(*at - '0');
        if (count < DECIDING_DIGITS) {
            text[count++] = *at;
        } else {
            dropped++;
            inexact |= *at != '0';
        }
    }
    exponent += dropped;

    /* One unit in 19 digits is at most 2^64 / 10^18 < 19 units of the product. */
    double value;
    if (corrie_round_decimal(leading, exponent + corrie_max(count - 19, 0), count > 19 ? 21 : 2, &value))
        return value;
    corrie_format(text + count, 32, "%de%lld", inexact, (long long)(exponent - 1));
    return corrie_strtod(text, NULL);
}

/* The eight digits of value < 10^8, one in each byte and the first in the lowest. */
static uint64_t eight_digits(uint64_t value) {
    const uint64_t fours = value / 10000 | value % 10000 << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FU;
    const uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000FU;
    return tens | (pairs - 10 * tens) << 8;
}

static void store_digits(char *to, uint64_t digits) {
    digits |= 0x3030303030303030U;
    memcpy(to, &digits, 8);
}

char *corrie_print_integer(char *to, uint64_t value) {
    uint64_t groups[3];
    int count = 0;
    for (; value >= 100000000; value /= 100000000)
        groups[count++] = eight_digits(value % 100000000);
    const uint64_t first = eight_digits(value);
    const int zeros = value ? __builtin_ctzll(first) >> 3 : 7;
    store_digits(to, first >> 8 * zeros);
    to += 8 - zeros;
    for (; count > 0; to += 8)
        store_digits(to, groups[--count]);
    return to;
}

/* Rounds a positive normal double to digits * 10^(power - 16), with 10^16 <= digits < 10^17. Fails near a tie. */
static bool seventeen_digits(uint64_t bits, uint64_t *digits, int *power) {
    const uint64_t significand = bits << 11 | (uint64_t)1 << 63, half = (uint64_t)1 << 63;
    const int binary = (int)(bits >> 52) - 1023;
    *power = (binary * 78913) >> 18; /* floor(binary * log10(2)): right, or one too small */
    for (;; ++*power) {
        const corrie_power_of_ten *ten = &corrie_powers_of_ten[16 - *power - CORRIE_LEAST_POWER];
        unsigned __int128 scaled =
            (unsigned __int128)significand * ten->high + ((unsigned __int128)significand * ten->low >> 64);
        scaled >>= -(ten->exponent + binary + 1); /* 64 bits of fraction remain */
        const uint64_t fraction = (uint64_t)scaled;
        if (half - fraction <= 2)
            return false;
        *digits = (uint64_t)(scaled >> 64) + (fraction > half);
        if (*digits < 100000000000000000U)
            return true;
    }
}

/* Writes digits as d.ddd with the mark after `whole` of them, less the trailing zeros of the fraction. */
static char *print_digits(char *to, uint64_t digits, int whole) {
    to[1] = (char)('0' + digits / 10000000000000000U);
    store_digits(to + 2, eight_digits(digits / 100000000 % 100000000));
    store_digits(to + 10, eight_digits(digits % 100000000));
    for (int k = 0; k < whole; k++)
        to[k] = to[k + 1];
    to[whole] = '.';
    char *end = to + 18;
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

char *corrie_print_real(char *to, double value) {
    uint64_t bits, digits;
    int power;
    *to = '-';
    to += signbit(value) && !isnan(value);
    value = fabs(value);
    if (value < 1e15 && value == (double)(int64_t)value)
        return corrie_print_integer(to, (uint64_t)value);
    memcpy(&bits, &value, 8);
    if (!isnormal(value) || !seventeen_digits(bits, &digits, &power))
        return to + corrie_format(to, CORRIE_REAL_TEXT - 1, "%.17g", value);

    if (power >= 0 && power < 17)
        return print_digits(to, digits, power + 1);
    if (power < 0 && power >= -4) {
        char *const end = print_digits(to - power, digits, 0);
        memset(to, '0', (size_t)(1 - power));
        to[1] = '.';
        return end;
    }
    to = print_digits(to, digits, 1);
    const int size = power < 0 ? -power : power;
    to[0] = 'e';
    to[1] = power < 0 ? '-' : '+';
    to[2] = '0';
    return corrie_print_integer(to + 2 + (size < 10), (uint64_t)size);
}
