#include "backlog.h"

#include <algorithm>
#include <mutex>
#include <vector>

namespace emulator {
namespace {

constexpr size_t MAX_WAITING = 1024;

std::recursive_mutex mutex;
auto &backlogs = *new std::vector<Backlog *>;

} // namespace

Backlog::Backlog(Kind stream_kind) : kind(stream_kind) {
    std::lock_guard lock(mutex);
    backlogs.push_back(this);
}

Backlog::~Backlog() {
    std::lock_guard lock(mutex);
    backlogs.erase(std::find(backlogs.begin(), backlogs.end(), this));
}

uint64_t Backlog::add(std::function<void()> work) {
    std::lock_guard lock(mutex);
    finish_linked();
    waiting.push_back(std::move(work));
    const uint64_t position = started + waiting.size();
    if (waiting.size() > MAX_WAITING || switched_on("CUDA_LAUNCH_BLOCKING"))
        run_until(position);
    return position;
}

bool Backlog::has_reached(uint64_t position) const {
    std::lock_guard lock(mutex);
    return started >= position;
}

/* Work that waits for an event calls this again, for the event's stream. */
void Backlog::run_until(uint64_t position) {
    std::lock_guard lock(mutex);
    while (started < position && !waiting.empty()) {
        const std::function<void()> work = std::move(waiting.front());
        waiting.pop_front();
        started++;
        const DeviceAccess access;
        work();
    }
}

void Backlog::finish() {
    std::lock_guard lock(mutex);
    finish_linked();
    run_until(UINT64_MAX);
}

void Backlog::finish_linked() {
    for (size_t i = 0; i < backlogs.size() && kind != Kind::independent; i++)
        if (backlogs[i]->kind != Kind::independent && backlogs[i]->kind != kind)
            backlogs[i]->run_until(UINT64_MAX);
}

void Backlog::finish_all() {
    std::lock_guard lock(mutex);
    for (size_t i = 0; i < backlogs.size(); i++)
        backlogs[i]->run_until(UINT64_MAX);
}

} // namespace emulator
