#ifndef EMULATOR_CUB_DEVICE_RADIX_SORT_CUH
#define EMULATOR_CUB_DEVICE_RADIX_SORT_CUH

#include <algorithm>
#include <type_traits>
#include <vector>

#include "../scratch.cuh"

namespace cub {

struct DeviceRadixSort {
    /* A stable sort by bits [begin_bit, end_bit) of integer keys, with the sign bit flipped if they have one. */
    template <typename Key, typename Value>
    static cudaError_t SortPairs(void *scratch, size_t &bytes, const Key *keys, Key *sorted_keys, const Value *values,
                                 Value *sorted_values, int64_t count, int begin_bit = 0, int end_bit = 8 * sizeof(Key),
                                 cudaStream_t stream = 0) {
        static_assert(std::is_integral_v<Key>);
        if (begin_bit < 0 || end_bit <= begin_bit || end_bit > (int)(8 * sizeof(Key)))
            return cudaErrorInvalidValue;
        if (scratch && count > 0 && (keys == sorted_keys || values == sorted_values))
            emulator::fault("CUB's radix sort does not work in place");
        const uint64_t sign = (uint64_t)std::is_signed_v<Key> << (8 * sizeof(Key) - 1);
        return emulator::queue_with_scratch(scratch, bytes, stream, [=] {
            std::vector<std::pair<uint64_t, int64_t>> order(count);
            for (int64_t i = 0; i < count; i++)
                order[i] = {((uint64_t)keys[i] ^ sign) >> begin_bit << (64 - (end_bit - begin_bit)), i};
            std::sort(order.begin(), order.end());
            for (int64_t i = 0; i < count; i++) {
                sorted_keys[i] = keys[order[i].second];
                sorted_values[i] = values[order[i].second];
            }
        });
    }
};

} // namespace cub

#endif
