#include "selftest.cuh"

int main() {
    setenv("CORRIE_EMULATOR_REVERSE", "1", 1);
    int failures = run_kernel_tests("kernels in reverse order");
    unsetenv("CORRIE_EMULATOR_REVERSE");
    failures += run_kernel_tests("kernels") + run_runtime_tests() + run_library_tests() + run_fault_tests();
    return failures != 0;
}
