#include "svg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

enum {
    LEFT = 92,
    RIGHT = 28,
    TOP = 40,
    BOTTOM = 56,
    MOST_CHARACTERS = 60
};

/* Differences of numbers up to this do not overflow. */
static const double largest = 1e300;

void extent_include(extent *e, double value) {
    if (fabs(value) <= largest)
        *e = e->low > e->high ? (extent){value, value} : (extent){fmin(e->low, value), fmax(e->high, value)};
}

bool svg_open(svg *picture) {
    *picture = (svg){0};
    picture->out = open_memstream(&picture->body, &picture->length);
    return picture->out != NULL;
}

char *svg_close(svg *picture, size_t *length) {
    const int width = picture->charts * (LEFT + CHART_WIDTH + RIGHT), height = TOP + CHART_HEIGHT + BOTTOM;
    const bool is_whole = !ferror(picture->out);
    const size_t room = fclose(picture->out) == 0 && is_whole ? picture->length + 512 : 0;
    char *text = room ? malloc(room) : NULL;
    if (text)
        *length = (size_t)snprintf(
            text, room,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"100%%\" height=\"100%%\" "
            "fill=\"white\"/>\n%s</svg>\n",
            width, height, width, height, picture->body);
    free(picture->body);
    return text;
}

/* XML allows no control characters, broken UTF-8, U+FFFE or U+FFFF, not even as references. */
static void print_text(FILE *out, const char *text) {
    const unsigned char *s = (const unsigned char *)text;
    for (int count = 0; *s && count < MOST_CHARACTERS; count++) {
        const int length = utf8_length(s);
        if (length == 0 || (length == 3 && s[0] == 0xEF && s[1] == 0xBF && s[2] >= 0xBE))
            fputs("&#xFFFD;", out);
        else if (*s < ' ')
            fputc(' ', out);
        else if (strchr("<>&\"'", *s))
            fprintf(out, "&#%d;", *s);
        else
            fwrite(s, 1, (size_t)length, out);
        s += length > 0 ? length : 1;
    }
    fputs(*s ? "&#x2026;</text>\n" : "</text>\n", out);
}

static double span_of(extent e) {
    return e.high - e.low;
}

static extent around(extent e, double span) {
    const double middle = (e.low + e.high) / 2;
    return (extent){middle - span / 2, middle + span / 2};
}

static extent with_margin(extent e) {
    if (e.low > e.high)
        return (extent){0, 1};
    const double size = fmax(fabs(e.low), fabs(e.high));
    if (size < 1 / largest)
        return (extent){-1, 1};
    return around(e, span_of(e) > 1e-13 * size ? 1.08 * span_of(e) : size);
}

/* Pixels from the top left corner. What lies far outside is kept near, and is clipped. */
static double x_pixel(const chart *c, double x) {
    return fmax(-1e5, fmin(1e5, (x - c->x.low) / span_of(c->x) * CHART_WIDTH));
}

static double y_pixel(const chart *c, double y) {
    return fmax(-1e5, fmin(1e5, (c->y.high - y) / span_of(c->y) * CHART_HEIGHT));
}

/* 1, 2 or 5 times a power of ten, for at most about `count` ticks. */
static double tick_step(extent e, int count) {
    const double least = span_of(e) / count, power = pow(10, floor(log10(least)));
    static const double multiples[] = {1, 2, 5, 10};
    int k = 0;
    while (k < 3 && multiples[k] * power < least)
        k++;
    return multiples[k] * power;
}

static void draw_ticks(const chart *c, bool is_x) {
    const extent e = is_x ? c->x : c->y;
    const bool is_power = !is_x && c->is_logarithmic, is_whole = is_power || (is_x && c->has_whole_x);
    const double size = fmax(fabs(e.low), fabs(e.high));
    const double step = fmax(tick_step(e, size > 1e3 * span_of(e) ? 3 : 7), is_whole);
    const int digits = (int)fmax(5, ceil(log10(size / step)) + 1);
    for (int k = 0; k < 12 && (ceil(e.low / step) + k) * step <= e.high; k++) {
        const double value = (ceil(e.low / step) + k) * step;
        const double at = is_x ? x_pixel(c, value) : y_pixel(c, value);
        if (is_x)
            fprintf(c->out,
                    "<path d=\"M%.1f 0V%d\" stroke=\"#e6e6e6\"/><text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">", at,
                    CHART_HEIGHT, at, CHART_HEIGHT + 18);
        else
            fprintf(c->out, "<path d=\"M0 %.1fH%d\" stroke=\"#e6e6e6\"/><text x=\"-7\" y=\"%.1f\" text-anchor=\"end\">",
                    at, CHART_WIDTH, at + 4);
        fprintf(c->out, "%.*g</text>\n", digits, is_power ? pow(10, value) : value);
    }
}

void chart_begin(chart *c, svg *picture) {
    c->out = picture->out;
    c->x = with_margin(c->x);
    c->y = with_margin(c->y);
    if (c->has_equal_scales) {
        const double unit = fmax(span_of(c->x) / CHART_WIDTH, span_of(c->y) / CHART_HEIGHT);
        c->x = around(c->x, unit * CHART_WIDTH);
        c->y = around(c->y, unit * CHART_HEIGHT);
    }
    fprintf(c->out, "<g transform=\"translate(%d %d)\">\n", picture->charts++ * (LEFT + CHART_WIDTH + RIGHT) + LEFT,
            TOP);
    draw_ticks(c, true);
    draw_ticks(c, false);
    fprintf(c->out, "<text x=\"%d\" y=\"-14\" text-anchor=\"middle\" font-size=\"14\">", CHART_WIDTH / 2);
    print_text(c->out, c->title);
    fprintf(c->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">", CHART_WIDTH / 2, CHART_HEIGHT + 42);
    print_text(c->out, c->x_label);
    fprintf(c->out, "<text transform=\"rotate(-90)\" x=\"%d\" y=\"%d\" text-anchor=\"middle\">", -CHART_HEIGHT / 2,
            20 - LEFT);
    print_text(c->out, c->y_label);
    fprintf(c->out,
            "<rect width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#888\"/>\n<svg width=\"%d\" height=\"%d\">\n",
            CHART_WIDTH, CHART_HEIGHT, CHART_WIDTH, CHART_HEIGHT);
}

void chart_end(const chart *c) {
    fputs("</svg>\n</g>\n", c->out);
}

void chart_begin_marks(chart *c, const char *colour, double width) {
    c->has_pen = false;
    memset(c->dotted, 0, sizeof c->dotted);
    fprintf(
        c->out,
        "<path fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" stroke-linecap=\"round\" stroke-linejoin=\"round\" d=\"",
        colour, width);
}

void chart_end_marks(const chart *c) {
    fputs("\"/>\n", c->out);
}

void chart_dot(chart *c, double x, double y) {
    const double across = x_pixel(c, x), down = y_pixel(c, y);
    if (across < 0 || across > CHART_WIDTH || down < 0 || down > CHART_HEIGHT)
        return;
    uint8_t *dotted = &c->dotted[(int)across / 2][(int)down / 2];
    if (!*dotted)
        fprintf(c->out, "M%.1f %.1fh.01", across, down);
    *dotted = 1;
}

void chart_line_to(chart *c, double x, double y) {
    const bool is_finite = isfinite(x) && isfinite(y);
    if (is_finite)
        fprintf(c->out, "%c%.1f %.1f", c->has_pen ? 'L' : 'M', x_pixel(c, x), y_pixel(c, y));
    c->has_pen = is_finite;
}

void chart_segment(chart *c, double x0, double y0, double x1, double y1) {
    c->has_pen = false;
    chart_line_to(c, x0, y0);
    chart_line_to(c, x1, y1);
}
