/* Poisoning __shared__ variables, which are thread-local variables of functions. */
#ifndef EMULATOR_STATIC_SHARED_H
#define EMULATOR_STATIC_SHARED_H

#include <vector>

namespace emulator {

/* Poisons this host thread's copy of every such variable in the program or library that holds `kernel`, and restores
 * them at its end, as host functions may have some too. A stripped file is left as it is. */
class StaticSharedPoison {
  public:
    explicit StaticSharedPoison(const void *kernel);
    ~StaticSharedPoison();

    /* To be called before a library is unloaded. */
    static void forget_files();

  private:
    char *storage = nullptr;
    std::vector<char> saved;
};

} // namespace emulator

#endif
