#include "static_shared.h"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime.h"

/* The x86-64 ABI's way to a module's thread storage, which it allocates if need be. */
extern "C" void *__tls_get_addr(size_t module_and_offset[2]);

namespace emulator {
namespace {

struct Variable {
    size_t offset, bytes;
};

/* The variables of one loaded file. They all lie in the first `extent` bytes of its thread storage. */
struct Variables {
    size_t module = 0, extent = 0;
    std::vector<Variable> list;
};

std::mutex mutex;
auto &known = *new std::map<const void *, Variables>; /* by kernel */

/* The mangled name of a variable inside a function starts with _ZZ. */
void collect(Variables &variables, const char *file) {
    const auto *header = (const Elf64_Ehdr *)file;
    const auto *sections = (const Elf64_Shdr *)(file + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB)
            continue;
        const char *names = file + sections[table->sh_link].sh_offset;
        const auto *symbols = (const Elf64_Sym *)(file + table->sh_offset);
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
            if (ELF64_ST_TYPE(symbol->st_info) != STT_TLS || strncmp(names + symbol->st_name, "_ZZ", 3) != 0)
                continue;
            variables.list.push_back({symbol->st_value, symbol->st_size});
            variables.extent = std::max(variables.extent, symbol->st_value + symbol->st_size);
        }
    }
}

Variables read_variables(const void *kernel) {
    Variables variables;
    Dl_info unused;
    link_map *loaded;
    if (!dladdr1(kernel, &unused, (void **)&loaded, RTLD_DL_LINKMAP) ||
        dlinfo(loaded, RTLD_DI_TLS_MODID, &variables.module) != 0)
        return variables;
    const int file = open(*loaded->l_name ? loaded->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    const size_t bytes = lseek(file, 0, SEEK_END);
    if (void *content = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0); content != MAP_FAILED) {
        collect(variables, (const char *)content);
        munmap(content, bytes);
    }
    close(file);
    return variables;
}

} // namespace

StaticSharedPoison::StaticSharedPoison(const void *kernel) {
    std::lock_guard lock(mutex);
    const auto [entry, is_new] = known.try_emplace(kernel);
    if (is_new)
        entry->second = read_variables(kernel);
    const Variables &variables = entry->second;
    if (variables.list.empty())
        return;
    size_t start[2] = {variables.module, 0};
    storage = (char *)__tls_get_addr(start);
    saved.assign(storage, storage + variables.extent);
    for (const Variable &variable : variables.list)
        memset(storage + variable.offset, POISON, variable.bytes);
}

StaticSharedPoison::~StaticSharedPoison() {
    std::copy(saved.begin(), saved.end(), storage);
}

void StaticSharedPoison::forget_files() {
    std::lock_guard lock(mutex);
    known.clear();
}

} // namespace emulator
