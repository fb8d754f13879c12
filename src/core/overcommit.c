#include "core/overcommit.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "core/backend.h"

/* Smaller blocks are not worth a look at the machine. */
static const size_t large_bytes = (size_t)256 << 20;

/* Of the process, as the memory is: no answer depends on it. */
static _Atomic int64_t promised;

static int64_t resident_bytes(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return INT64_MAX;
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    (void)fclose(file);
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : INT64_MAX;
}

static int64_t free_swap_bytes(void) {
    struct sysinfo machine;
    return sysinfo(&machine) == 0 ? (int64_t)(machine.freeswap * machine.mem_unit) : 0;
}

bool corrie_promise_host_bytes(size_t bytes) {
    if (bytes < large_bytes)
        return true;
    const int64_t unfilled = corrie_max(atomic_fetch_add(&promised, (int64_t)bytes) - resident_bytes(), 0);
    if ((int64_t)bytes + unfilled <= corrie_backend_cpu.free_bytes(NULL) + free_swap_bytes())
        return true;
    corrie_return_host_bytes(bytes);
    return false;
}

void corrie_return_host_bytes(size_t bytes) {
    if (bytes >= large_bytes)
        atomic_fetch_sub(&promised, (int64_t)bytes);
}
