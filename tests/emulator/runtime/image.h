/* What the stand-in NVRTC gives in the place of a cubin: this header, then a shared object. The object exports, for
 * each kernel NAME, a function emulator_describe_NAME that fills an emulator::Kernel. */
#ifndef EMULATOR_IMAGE_H
#define EMULATOR_IMAGE_H

#include <cstddef>

namespace emulator {

struct ImageHeader {
    char version[32] = CORRIE_TOOLKIT_VERSION; /* changes with the headers, the compiler and its flags */
    size_t object_bytes = 0;
};

constexpr char DESCRIBE_PREFIX[] = "emulator_describe_";

} // namespace emulator

#endif
