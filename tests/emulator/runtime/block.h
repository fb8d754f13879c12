/* Running the threads of a block. */
#ifndef EMULATOR_BLOCK_H
#define EMULATOR_BLOCK_H

#include "runtime.h"

namespace emulator {

struct Launch {
    Kernel kernel;
    void *const *arguments;
    dim3 grid, block;
    size_t shared_bytes;
    bool reversed; /* the highest thread and block first */
};

/* Runs the blocks whose turns are [first, end) on this host thread, one after another. `idle`, if not empty, is called
 * whenever a block can go no further until another does. */
void run_blocks(const Launch &launch, uint64_t first, uint64_t end, const std::function<void()> &idle);

/* Prints a message, with the current kernel, block and thread if in a kernel. */
void report(const char *message);

} // namespace emulator

#endif
