/* The pages behind device memory. They carry a protection key, where the processor has them, so that opening and
 * closing all of them to a host thread is one register write. An allocation ends just before a guard page. */
#include <csignal>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <sys/mman.h>

#include "block.h"

extern "C" {
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *memory, size_t bytes);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *memory, size_t bytes);
}

namespace emulator {
namespace {

constexpr size_t PAGE = 4096;
constexpr size_t ALIGNMENT = 256;
constexpr size_t MAX_SPARE_BYTES = 64 << 20;
constexpr int NO_KEY = -1;

const int key = switched_on("CORRIE_EMULATOR_OPEN_MEMORY") ? NO_KEY : pkey_alloc(0, PKEY_DISABLE_ACCESS);

std::mutex mutex;
auto &spares = *new std::map<size_t, std::deque<char *>>; /* freed mappings by their size, oldest first */
size_t spare_bytes;
struct sigaction next_handler;

size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

/* The access is tried again on return, and then reaches the other handler. */
void explain_fault(int, siginfo_t *fault, void *) {
    report(fault->si_code == SEGV_PKUERR ? "host code touched device memory" : "invalid memory access");
    sigaction(SIGSEGV, &next_handler, nullptr);
}

/* Done at every allocation, because cmocka installs its own handler for each test. */
void watch_for_faults() {
    struct sigaction handler = {}, previous;
    handler.sa_sigaction = explain_fault;
    handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &handler, &previous);
    if (previous.sa_sigaction != explain_fault)
        next_handler = previous;
}

char *map_pages(size_t bytes) {
    std::lock_guard lock(mutex);
    watch_for_faults();
    if (auto &list = spares[bytes]; !list.empty()) {
        char *pages = list.front();
        list.pop_front();
        spare_bytes -= bytes;
        return pages;
    }
    void *pages = mmap(nullptr, bytes + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return nullptr;
    if (pkey_mprotect(pages, bytes, PROT_READ | PROT_WRITE, key) == 0)
        return (char *)pages;
    munmap(pages, bytes + PAGE);
    return nullptr;
}

void set_addressable(void *memory, size_t bytes, bool addressable) {
    if (__asan_poison_memory_region)
        (addressable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(memory, bytes);
}

void poison(char *pages, size_t bytes) {
    const DeviceAccess access;
    set_addressable(pages, bytes, true);
    memset(pages, POISON, bytes);
    set_addressable(pages, bytes, false);
}

} // namespace

void *take_device_pages(size_t bytes) {
    const size_t mapped = round_up(bytes, PAGE);
    char *pages = map_pages(mapped);
    if (!pages)
        return nullptr;
    poison(pages, mapped);
    char *memory = pages + mapped - round_up(bytes, ALIGNMENT);
    set_addressable(memory, bytes, true);
    return memory;
}

void return_device_pages(void *memory, size_t bytes) {
    const size_t mapped = round_up(bytes, PAGE);
    char *pages = (char *)memory + round_up(bytes, ALIGNMENT) - mapped;
    std::lock_guard lock(mutex);
    if (spare_bytes + mapped <= MAX_SPARE_BYTES) {
        poison(pages, mapped);
        spares[mapped].push_back(pages);
        spare_bytes += mapped;
    } else {
        set_addressable(pages, mapped, true);
        munmap(pages, mapped + PAGE);
    }
}

DeviceAccess::DeviceAccess(bool allowed) : previous_rights(key == NO_KEY ? 0 : pkey_get(key)) {
    if (key != NO_KEY)
        pkey_set(key, allowed ? 0 : PKEY_DISABLE_ACCESS);
}

DeviceAccess::~DeviceAccess() {
    if (key != NO_KEY)
        pkey_set(key, previous_rights);
}

} // namespace emulator
