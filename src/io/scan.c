#include "io/scan.h"

#include <math.h>

#include "core/slices.h"

enum {
    CHUNK_BYTES = 128 << 10
};

bool corrie_starts_with(const char *at, const char *lower) {
    for (; *lower; at++, lower++) {
        const int folded = *at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at;
        if (*lower == ' ' ? !corrie_is_space(*at) : folded != *lower)
            return false;
    }
    return true;
}

const char *corrie_scan_whole(const char *at, int64_t *value) {
    double real;
    const char *end = corrie_scan_real(at, '.', &real);
    if (!end || !corrie_is_space(*end) || real != floor(real))
        return NULL;
    *value = (int64_t)fmax(-0x1p62, fmin(real, 0x1p62));
    return end;
}

static bool names_no_finite_number(const char *word) {
    word += *word == '-' || *word == '+';
    return corrie_starts_with(word, "nan") || corrie_starts_with(word, "inf");
}

corrie_status corrie_report_fault(const corrie_file *file, const corrie_fault *fault) {
    const char *const at = fault->at, *const end = corrie_word_end(at);
    const corrie_excerpt found = corrie_excerpt_of(at, end);
    int64_t whole;
    double real;
    if (at == end)
        return CORRIE_FAIL_AT(file, at, CORRIE_SYNTAX_ERROR, "expected %s, but the %s ends", fault->what,
                              at + 1 >= file->end ? "file" : "line");
    if (fault->is_integer && corrie_scan_whole(at, &whole))
        return CORRIE_FAIL_AT(file, at, CORRIE_INVALID_DATA, "expected %s from %lld to %lld, found %s", fault->what,
                              (long long)fault->low, (long long)fault->high, found.text);
    const bool overflows = corrie_is_digit(at[*at == '-' || *at == '+']) && !corrie_scan_real(at, '.', &real);
    if (overflows || names_no_finite_number(at))
        return CORRIE_FAIL_AT(file, at, CORRIE_INVALID_DATA, "expected %s, found %s, which is not a finite number",
                              fault->what, found.text);
    const bool comma = memchr(at, ',', (size_t)(end - at)) != NULL;
    return CORRIE_FAIL_AT(file, at, CORRIE_SYNTAX_ERROR, "expected %s, found %s%s", fault->what, found.text,
                          comma ? "; this format has decimal points, and spaces between numbers" : "");
}

corrie_status corrie_read_count(const corrie_file *file, const char **at, const char *what, int64_t most,
                                int64_t *count) {
    const char *const word = *at = corrie_skip_blanks(*at);
    corrie_fault fault;
    if (!corrie_take_integer(at, 0, INT64_MAX, what, count, &fault)) {
        fault.high = most;
        return corrie_report_fault(file, &fault);
    }
    if (*count > most)
        return CORRIE_FAIL_AT(file, word, CORRIE_TOO_LARGE, "%s is %s, past the limit of %lld", what,
                              corrie_excerpt_of(word, *at).text, (long long)most);
    return CORRIE_OK;
}

CORRIE_VECTORISED static int64_t count_word_starts(const unsigned char *text, int64_t size) {
    int64_t count = size > 0 && text[0] > ' ', k = 1;
    for (; k + 256 <= size; k += 256) {
        unsigned char some = 0; /* at most every other byte starts a word */
        for (int j = 0; j < 256; j++)
            some += (text[k + j] > ' ') & (text[k + j - 1] <= ' ');
        count += some;
    }
    for (; k < size; k++)
        count += text[k] > ' ' && text[k - 1] <= ' ';
    return count;
}

int64_t corrie_count_words(const char *begin, const char *end) {
    return count_word_starts((const unsigned char *)begin, end - begin);
}

corrie_status corrie_cut_chunks(const corrie_file *file, corrie_arena *arena, const char *begin, corrie_cutter *cut,
                                corrie_counter *count, const void *data, corrie_chunks *chunks) {
    begin = file->own_lines && file->own_lines > begin ? file->own_lines : begin;
    corrie_chunk *const list = corrie_host_alloc(arena, (file->end - begin) / CHUNK_BYTES + 1, sizeof *list);
    if (!list)
        return CORRIE_OUT_OF_MEMORY;
    int64_t used = 0, items = 0;
    while (begin < file->end) {
        const char *end = file->end - begin > CHUNK_BYTES ? corrie_next_line(begin + CHUNK_BYTES) : file->end;
        if (cut && end < file->end)
            end = cut(data, begin, end);
        list[used++] = (corrie_chunk){.begin = begin, .end = end};
        begin = end;
    }
#pragma omp parallel for schedule(dynamic, 4) num_threads(file->context->threads) if (used > 4)
    for (int64_t k = 0; k < used; k++)
        list[k].count = count(data, list[k].begin, list[k].end);
    for (int64_t k = 0; k < used; k++) {
        list[k].first = items;
        items += list[k].count;
    }
    *chunks = (corrie_chunks){list, used, items, 0, items};
    if (file->own_lines) {
        int64_t *starts = NULL;
        CORRIE_TRY(corrie_slices_find(file->group, arena, items, &starts));
        chunks->skipped = starts[file->group->rank];
        chunks->total = starts[file->group->ranks];
    }
    return CORRIE_OK;
}

corrie_status corrie_leave_to_holder(const corrie_file *file, const corrie_chunks *chunks, int64_t item) {
    if (!file->own_lines)
        return CORRIE_OK;
    const bool holds = item < chunks->total ? item >= chunks->skipped && item < chunks->skipped + chunks->items
                                            : file->group->rank == file->group->ranks - 1;
    return holds ? CORRIE_OK : corrie_group_meet(file->group);
}

const corrie_fault *corrie_parse_chunks(const corrie_file *file, const corrie_chunks *chunks, corrie_parser *parse,
                                        const void *data) {
    /* Neighbouring chunks share huge pages, so each thread takes a run of them to fault its own. */
#pragma omp parallel for schedule(guided) num_threads(file->context->threads) if (chunks->count > 2)
    for (int64_t k = 0; k < chunks->count; k++)
        parse(data, &chunks->list[k]);
    for (int64_t k = 0; k < chunks->count; k++)
        if (chunks->list[k].fault.at)
            return &chunks->list[k].fault;
    return NULL;
}

const corrie_chunk *corrie_chunk_of(const corrie_chunks *chunks, int64_t item) {
    const corrie_chunk *chunk = chunks->list;
    while (item >= chunk->first + chunk->count)
        chunk++;
    return chunk;
}
