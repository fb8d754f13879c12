/* gzip and bzip2 input, of one member or several in a row. */
#include <string.h>

#include "io/codec.h"
#include "io/file.h"

enum {
    MOST_PER_CALL = 1 << 30 /* both libraries count in 32 bits */
};

typedef struct decoder {
    bool is_gzip;
    z_stream gzip;
    bz_stream bzip2;
    char *at, *end;
} decoder;

typedef enum outcome {
    GOING,
    ENDED,
    DAMAGED
} outcome;

static bool is_gzip(const char *at, int64_t size) {
    return size >= 2 && memcmp(at, "\x1F\x8B", 2) == 0;
}

bool corrie_is_bzip2(const char *at, int64_t size) {
    return size >= 4 && memcmp(at, "BZh", 3) == 0 && at[3] >= '1' && at[3] <= '9';
}

bool corrie_is_compressed(const corrie_bytes *bytes) {
    return is_gzip(bytes->data, bytes->size) || corrie_is_bzip2(bytes->data, bytes->size);
}

/* Decodes into `to` until it is full or the input ends, and adds to *written. */
static outcome decode(decoder *state, char *to, int64_t room, int64_t *written) {
    const unsigned input = (unsigned)corrie_min(state->end - state->at, MOST_PER_CALL);
    const unsigned output = (unsigned)corrie_min(room, MOST_PER_CALL);
    if (state->is_gzip) {
        z_stream *stream = &state->gzip;
        stream->next_in = (const Bytef *)state->at;
        stream->avail_in = input;
        stream->next_out = (Bytef *)to;
        stream->avail_out = output;
        const int code = inflate(stream, Z_NO_FLUSH);
        state->at += input - stream->avail_in;
        *written += output - stream->avail_out;
        if (code == Z_STREAM_END)
            return ENDED;
        return code == Z_OK || code == Z_BUF_ERROR ? GOING : DAMAGED;
    }
    bz_stream *stream = &state->bzip2;
    stream->next_in = state->at;
    stream->avail_in = input;
    stream->next_out = to;
    stream->avail_out = output;
    const int code = BZ2_bzDecompress(stream);
    state->at += input - stream->avail_in;
    *written += output - stream->avail_out;
    if (code == BZ_STREAM_END)
        return ENDED;
    return code == BZ_OK ? GOING : DAMAGED;
}

static corrie_status decode_member(corrie_file *file, decoder *state, const corrie_arena *scratch, corrie_bytes *to) {
    const char *const codec = state->is_gzip ? "gzip" : "bzip2";
    for (;;) {
        /* One byte may spill into the padding: that shows whether content that fills the room goes on. */
        const int64_t before = to->size;
        const outcome result = decode(state, to->data + to->size, to->capacity - to->size + 1, &to->size);
        CORRIE_TRY(scratch->status);
        CORRIE_TRY(corrie_bytes_reserve(file, to, 0));
        if (result == ENDED)
            return CORRIE_OK;
        if (result == DAMAGED)
            return CORRIE_FAIL_AT(file, NULL, CORRIE_SYNTAX_ERROR, "the %s data is damaged", codec);
        if (to->size == before && state->at == state->end)
            return CORRIE_FAIL_AT(file, NULL, CORRIE_SYNTAX_ERROR, "the %s data is cut off after %lld bytes of content",
                                  codec, (long long)to->size);
    }
}

static corrie_status decode_members(corrie_file *file, const corrie_bytes *from, corrie_bytes *to) {
    decoder state = {.at = from->data, .end = from->data + from->size};
    while (state.at < state.end) {
        state.is_gzip = is_gzip(state.at, state.end - state.at);
        if (!state.is_gzip && !corrie_is_bzip2(state.at, state.end - state.at))
            return CORRIE_FAIL_AT(file, NULL, CORRIE_SYNTAX_ERROR, "the compressed data is damaged after byte %lld",
                                  (long long)(state.at - from->data));
        corrie_arena scratch = {.context = file->context};
        state.gzip = corrie_zlib_stream(&scratch);
        state.bzip2 = corrie_bzip2_stream(&scratch);
        const bool started = state.is_gzip ? inflateInit2(&state.gzip, 16 + MAX_WBITS) == Z_OK
                                           : BZ2_bzDecompressInit(&state.bzip2, 0, 0) == BZ_OK;
        const corrie_status status = started ? decode_member(file, &state, &scratch, to) : CORRIE_OUT_OF_MEMORY;
        corrie_arena_release(&scratch);
        CORRIE_TRY(status);
        while (state.at < state.end && *state.at == 0) /* tapes and archives pad with NULs */
            state.at++;
    }
    return CORRIE_OK;
}

corrie_status corrie_decompress(corrie_file *file, corrie_bytes *bytes) {
    /* A second layer is common enough: web servers add gzip to what is compressed already. */
    for (int layer = 0; layer < 2 && corrie_is_compressed(bytes); layer++) {
        corrie_bytes content = {.limit = bytes->limit};
        CORRIE_TRY(corrie_bytes_reserve(file, &content, corrie_min(5 * bytes->size, bytes->limit)));
        const corrie_status status = corrie_decode_bzip2_blocks(file, bytes, &content);
        CORRIE_TRY(status == CORRIE_UNSUPPORTED ? decode_members(file, bytes, &content) : status);
        corrie_free(&file->arena, bytes->data);
        *bytes = content;
    }
    return CORRIE_OK;
}
