/* usage: bench_linear SECTION [MATRIX...] [SECTION [MATRIX...]]...     Each section prints a Markdown table. */
#include <stdio.h>
#include <string.h>

#include "linear/bench.h"

static section *section_named(const char *name) {
    static const struct {
        const char *name;
        section *run;
    } sections[] = {{"products", bench_products},
                    {"iterations", bench_iterations},
                    {"dots", bench_dots},
                    {"half", bench_half},
                    {"streaming", bench_streaming},
                    {"huge", bench_huge},
                    {"cpu", bench_cpu}};
    for (size_t k = 0; k < sizeof sections / sizeof *sections; k++)
        if (strcmp(name, sections[k].name) == 0)
            return sections[k].run;
    return NULL;
}

/* Each file is read once, however many sections name it. */
typedef struct shelf {
    problem problems[MOST_PROBLEMS];
    int count;
} shelf;

static const problem *find_or_load(shelf *loaded, const char *path) {
    for (int k = 0; k < loaded->count; k++)
        if (strcmp(loaded->problems[k].path, path) == 0)
            return &loaded->problems[k];
    require(loaded->count < MOST_PROBLEMS, "fewer matrices");
    problem_load(path, &loaded->problems[loaded->count]);
    return &loaded->problems[loaded->count++];
}

int main(int argc, char **argv) {
    require(argc > 1 && section_named(argv[1]), "a section: products, iterations, dots, half, streaming, huge or cpu");
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    corrie_context *gpu = open_context(CORRIE_BACKEND_CUDA, CORRIE_AUTO, CORRIE_AUTO);
    corrie_device_info device = {.size = sizeof device};
    require_ok(gpu, corrie_device_describe(0, &device));
    printf("%s\n", device.name);
    shelf loaded = {.count = 0};
    for (int at = 1; at < argc;) {
        section *run = section_named(argv[at++]);
        const problem *problems[MOST_PROBLEMS];
        int count = 0;
        for (; at < argc && !section_named(argv[at]); at++) {
            require(count < MOST_PROBLEMS, "fewer matrices");
            problems[count++] = find_or_load(&loaded, argv[at]);
        }
        putchar('\n');
        run(gpu, problems, count);
    }
    for (int k = 0; k < loaded.count; k++)
        problem_free(&loaded.problems[k]);
    corrie_context_destroy(gpu);
    return 0;
}
