#include "minimize/ledger.h"

#include <string.h>

#include "dense/reduce.h"

corrie_status corrie_ledger_init(corrie_arena *arena, int64_t partials, int64_t totals, corrie_ledger *ledger) {
    *ledger = (corrie_ledger){.context = arena->context};
    ledger->partials = corrie_backend_alloc(arena, partials, sizeof(double));
    ledger->totals = corrie_backend_alloc(arena, totals, sizeof(double));
    ledger->downloaded = corrie_host_alloc(arena, totals, sizeof(double));
    return arena->status;
}

void corrie_ledger_book(corrie_ledger *ledger, corrie_ledger_entry entry) {
    ledger->entries[ledger->count++] = entry;
    ledger->width += entry.width;
}

double *corrie_ledger_take(corrie_ledger *ledger, double *totals, int width, int maxima, int pieces) {
    double *room = ledger->partials + ledger->used;
    ledger->used += (int64_t)width * pieces;
    corrie_ledger_book(ledger, (corrie_ledger_entry){totals, width, maxima, pieces, false, room});
    return room;
}

void corrie_ledger_clear(corrie_ledger *ledger) {
    ledger->used = ledger->count = ledger->width = 0;
}

static void add_up(const corrie_ledger *ledger) {
    double *total = ledger->totals;
    for (const corrie_ledger_entry *entry = ledger->entries; entry < ledger->entries + ledger->count; entry++)
        for (int64_t k = 0; k < entry->width; k++, total++) {
            *total = k < entry->maxima ? -INFINITY : 0;
            for (int piece = 0; piece < entry->pieces; piece++) {
                const double part = corrie_real_at(entry->partials, k * entry->pieces + piece, entry->single);
                *total = k < entry->maxima ? fmax(*total, part) : *total + part;
            }
        }
}

const corrie_ledger_steps corrie_ledger_cpu = {add_up};

corrie_status corrie_ledger_read(corrie_ledger *ledger) {
    corrie_context *context = ledger->context;
    CORRIE_STEPS(context, corrie_ledger)->add_up(ledger);
    CORRIE_TRY(corrie_download(context, ledger->downloaded, ledger->totals, (size_t)ledger->width * sizeof(double)));
    const double *next = ledger->downloaded;
    for (int k = 0; k < ledger->count; next += ledger->entries[k++].width)
        memcpy(ledger->entries[k].totals, next, (size_t)ledger->entries[k].width * sizeof(double));
    corrie_ledger_clear(ledger);
    return CORRIE_OK;
}
