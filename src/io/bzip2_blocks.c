/* Decoding bzip2 on several threads, which matters because it is some fifty times slower than parsing.
 *
 * A stream is "BZh", a digit, blocks, and an end. Each block and the end start with a 48-bit mark, at any bit, and then
 * a 32-bit checksum. Blocks are independent, so each is wrapped as a stream of its own for libbz2. A mark can also
 * occur by chance inside a block. That, like any damage, fails a checksum here and is left to the serial decoder. */
#include <string.h>

#include "io/codec.h"
#include "io/file.h"

enum {
    MARK_BITS = 48,
    CHECKSUM_BITS = 32,
    LONGEST_BLOCK = 4 << 20, /* compressed bytes; no encoder comes near */
    WRAPPING = 32
};

static const uint64_t block_mark = 0x314159265359, end_mark = 0x177245385090;

typedef struct block {
    int64_t begin, end; /* in bits */
    char level;
} block;

typedef struct block_list {
    block *blocks;
    int64_t count, capacity;
} block_list;

/* One thread's buffers. */
typedef struct worker {
    corrie_arena arena;
    char *wrapped, *content;
    int64_t size, capacity;
} worker;

/* Up to 56 bits, the first the highest. The data's padding allows the overrun. */
static uint64_t bits_at(const char *data, int64_t bit, int count) {
    uint64_t word;
    memcpy(&word, data + bit / 8, 8);
    return __builtin_bswap64(word) << bit % 8 >> (64 - count);
}

/* The first mark at or after `bit` that has room for its checksum, or -1. shifts[b] tells at which bits of a byte a
 * mark may start if the next byte is b. */
static int64_t next_mark(const corrie_bytes *from, const uint8_t *shifts, int64_t bit) {
    for (int64_t byte = bit / 8; byte + 10 <= from->size; byte++) {
        for (unsigned left = shifts[(uint8_t)from->data[byte + 1]]; left; left &= left - 1) {
            const int64_t at = 8 * byte + __builtin_ctz(left);
            const uint64_t bits = bits_at(from->data, at, MARK_BITS);
            if (at >= bit && (bits == block_mark || bits == end_mark))
                return at + MARK_BITS + CHECKSUM_BITS <= 8 * from->size ? at : -1;
        }
    }
    return -1;
}

static bool append(corrie_arena *arena, block_list *list, block found) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->blocks = corrie_host_resize(arena, list->blocks, list->capacity, sizeof found);
    }
    if (list->blocks)
        list->blocks[list->count++] = found;
    return list->blocks != NULL;
}

/* Lists the blocks. Fails unless the data is nothing but whole streams whose blocks' checksums add up. */
static bool find_blocks(corrie_arena *arena, const corrie_bytes *from, block_list *list) {
    uint8_t shifts[256] = {0};
    for (int shift = 0; shift < 8; shift++) {
        shifts[(uint8_t)(block_mark >> (32 + shift))] |= 1 << shift;
        shifts[(uint8_t)(end_mark >> (32 + shift))] |= 1 << shift;
    }
    for (int64_t start = 0; start < from->size;) {
        int64_t at = 8 * (start + 4);
        if (!corrie_is_bzip2(from->data + start, from->size - start) || next_mark(from, shifts, at) != at)
            return false;
        uint32_t checksum = 0;
        while (bits_at(from->data, at, MARK_BITS) == block_mark) {
            const int64_t end = next_mark(from, shifts, at + MARK_BITS + CHECKSUM_BITS);
            if (end < 0 || (end - at) / 8 > LONGEST_BLOCK ||
                !append(arena, list, (block){at, end, from->data[start + 3]}))
                return false;
            checksum = (checksum << 1 | checksum >> 31) ^ (uint32_t)bits_at(from->data, at + MARK_BITS, CHECKSUM_BITS);
            at = end;
        }
        if (checksum != bits_at(from->data, at + MARK_BITS, CHECKSUM_BITS))
            return false;
        start = corrie_ceil_div(at + MARK_BITS + CHECKSUM_BITS, 8);
    }
    return true;
}

/* Writes the low `count` bits of `value` into zeroed bytes, and returns the next bit. */
static int64_t put_bits(char *to, int64_t bit, uint64_t value, int count) {
    for (; count-- > 0; bit++)
        to[bit / 8] = (char)(to[bit / 8] | (value >> count & 1) << (7 - bit % 8));
    return bit;
}

/* Makes a stream of one block, whose checksum is then also the stream's. Returns its size. */
static int64_t wrap(const char *data, block part, char *to) {
    const int64_t whole = (part.end - part.begin) / 8;
    const int rest = (int)((part.end - part.begin) % 8);
    memcpy(to, (char[]){'B', 'Z', 'h', part.level}, 4);
    for (int64_t k = 0; k < whole; k++)
        to[4 + k] = (char)bits_at(data, part.begin + 8 * k, 8);
    memset(to + 4 + whole, 0, 12);
    int64_t bit = put_bits(to, 8 * (4 + whole), bits_at(data, part.end - 8, 8), rest);
    bit = put_bits(to, bit, end_mark, MARK_BITS);
    return corrie_ceil_div(put_bits(to, bit, bits_at(data, part.begin + MARK_BITS, CHECKSUM_BITS), CHECKSUM_BITS), 8);
}

/* A block's content is at most 46 MB, so the buffer's growth needs no limit of its own. */
static corrie_status decode_block(const char *data, block part, worker *own) {
    if (!own->wrapped)
        own->wrapped = corrie_host_alloc(&own->arena, LONGEST_BLOCK + WRAPPING, 1);
    bz_stream stream = corrie_bzip2_stream(&own->arena);
    if (!own->wrapped || BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK)
        return CORRIE_OUT_OF_MEMORY;
    stream.next_in = own->wrapped;
    stream.avail_in = (unsigned)wrap(data, part, own->wrapped);
    int code = BZ_OK;
    for (own->size = 0; code == BZ_OK && stream.avail_out == 0; own->size = stream.total_out_lo32) {
        if (own->size == own->capacity) {
            own->capacity = corrie_max(2 * own->capacity, 1 << 20);
            own->content = corrie_host_resize(&own->arena, own->content, own->capacity, 1);
            CORRIE_TRY(own->arena.status);
        }
        stream.next_out = own->content + own->size;
        stream.avail_out = (unsigned)(own->capacity - own->size);
        code = BZ2_bzDecompress(&stream);
    }
    const bool whole = code == BZ_STREAM_END && stream.avail_in == 0;
    BZ2_bzDecompressEnd(&stream);
    CORRIE_TRY(own->arena.status);
    return whole ? CORRIE_OK : CORRIE_UNSUPPORTED;
}

static corrie_status keep(corrie_file *file, const worker *own, corrie_bytes *to) {
    CORRIE_TRY(corrie_bytes_reserve(file, to, own->size));
    memcpy(to->data + to->size, own->content, (size_t)own->size);
    to->size += own->size;
    return CORRIE_OK;
}

static corrie_status decode_blocks(corrie_file *file, const char *data, const block_list *list, corrie_bytes *to) {
    _Atomic corrie_status outcome = CORRIE_OK;
#pragma omp parallel num_threads(file->context->threads)
    {
        worker own = {.arena = {.context = file->context}};
#pragma omp for ordered schedule(dynamic)
        for (int64_t k = 0; k < list->count; k++) {
            corrie_status status = outcome;
            if (status == CORRIE_OK)
                status = decode_block(data, list->blocks[k], &own);
#pragma omp ordered
            if (outcome == CORRIE_OK)
                outcome = status == CORRIE_OK ? keep(file, &own, to) : status;
        }
        corrie_arena_release(&own.arena);
    }
    return outcome;
}

corrie_status corrie_decode_bzip2_blocks(corrie_file *file, const corrie_bytes *from, corrie_bytes *to) {
    corrie_arena scratch = {.context = file->context};
    block_list list = {0};
    corrie_status status = CORRIE_UNSUPPORTED;
    if (file->context->threads > 1 && find_blocks(&scratch, from, &list) && list.count > 1)
        status = decode_blocks(file, from->data, &list, to);
    if (scratch.status != CORRIE_OK)
        status = scratch.status;
    corrie_arena_release(&scratch);
    if (status != CORRIE_OK)
        to->size = 0;
    return status;
}
