#include <stdio.h>
#include <string.h>

#include "triangular/bench.h"

int main(int argc, char **argv) {
    const bool solves = argc > 2 && strcmp(argv[1], "solves") == 0;
    if (!solves && (argc <= 2 || strcmp(argv[1], "preconditioners") != 0)) {
        (void)fprintf(stderr, "usage: bench_triangular solves|preconditioners MATRIX...\n");
        return 2;
    }
    require(argc - 2 <= MOST_PROBLEMS, "fewer matrices");
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    corrie_context *gpu = open_context(CORRIE_BACKEND_CUDA, CORRIE_AUTO, CORRIE_AUTO);
    (solves ? bench_solves : bench_preconditioners)(gpu, argv + 2, argc - 2);
    corrie_context_destroy(gpu);
    return 0;
}
