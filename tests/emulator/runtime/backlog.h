/* The work that a stream has not yet done. It runs as late as CUDA allows, when something waits for it, so that a
 * missing wait shows. Host threads take turns to run it. */
#ifndef EMULATOR_BACKLOG_H
#define EMULATOR_BACKLOG_H

#include <deque>

#include "runtime.h"

namespace emulator {

class Backlog {
  public:
    /* A blocking stream and the default stream wait for each other. */
    enum class Kind {
        independent,
        blocking,
        default_stream
    };

    explicit Backlog(Kind kind);
    ~Backlog();

    /* Returns the new work's position. */
    uint64_t add(std::function<void()> work);
    bool has_reached(uint64_t position) const;
    void run_until(uint64_t position);
    void finish();
    static void finish_all();

  private:
    void finish_linked();

    const Kind kind;
    std::deque<std::function<void()>> waiting;
    uint64_t started = 0;
};

} // namespace emulator

#endif
