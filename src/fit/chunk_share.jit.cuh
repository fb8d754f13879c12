/* A thread's share of a list that is cut into chunks: items first, first + lanes, ... below end. */
struct chunk_share {
    int chunk, first, end;
    bool is_writer; /* true for one thread of each chunk that has items */
};

INLINE chunk_share share_of(const corrie_chunks &chunks) {
    const int lane = threadIdx.x & (chunks.lanes - 1);
    const int chunk = blockIdx.x * (THREADS / chunks.lanes) + threadIdx.x / chunks.lanes;
    if (chunk >= chunks.count)
        return {0, 0, 0, false};
    const int first = chunks.start[chunk] + lane, end = chunks.start[chunk + 1];
    return {chunk, first, end, lane == 0 && first < end};
}
