/* What a command found. It is gathered while the command runs, and printed once, behind the status: as one JSON object,
 * or as a line a key for people. */
#ifndef CORRIE_CLI_REPORT_H
#define CORRIE_CLI_REPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    REPORT_MAX_DEPTH = 3 /* the report, a list in it, and an object in that */
};

typedef struct report {
    bool json;
    FILE *body; /* writes to `text` */
    char *text;
    size_t length;
    int depth;
    bool in_list[REPORT_MAX_DEPTH], has_members[REPORT_MAX_DEPTH];
} report;

/* Fails only for want of memory. */
bool report_open(report *r, bool json);

/* Inside a list, `key` is NULL. A NULL string is left out. In JSON, a real that is not finite is null, and a byte that
 * is not part of valid UTF-8 is U+FFFD. */
void report_string(report *r, const char *key, const char *value);
void report_integer(report *r, const char *key, int64_t value);
void report_real(report *r, const char *key, double value);
void report_seconds(report *r, const char *key, double seconds);
void report_boolean(report *r, const char *key, bool value);

/* A line for people only. An error that is not finite is left out. */
void report_estimate(report *r, const char *name, double value, double error);

void report_begin_object(report *r, const char *key);
void report_begin_list(report *r, const char *key);
void report_end(report *r);

/* Prints the report and frees it. `message` is NULL on success. Returns whether `out` took it all. */
bool report_close(report *r, FILE *out, const char *status, const char *message);

/* The length of the UTF-8 sequence at `s`, or 0 if it is not one. */
int utf8_length(const unsigned char *s);

/* Writes text for people, with a question mark for each control character but the line feed. */
void print_plain(FILE *out, const char *text);

#endif
