/* A stand-in for NVRTC that runs the host's C++ compiler twice: to learn which kernels are left after preprocessing,
 * and to make a shared object of them. */
#include "nvrtc.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <set>
#include <spawn.h>
#include <sstream>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#include "../runtime/image.h"

using std::string;
using Words = std::vector<string>;

struct _nvrtcProgram {
    string source, log, image;
};

namespace {

constexpr char KERNEL_MARK[] = "EMULATOR_KERNEL_FOLLOWS";
constexpr int OLDEST_ARCHITECTURE = 75, NEWEST_ARCHITECTURE = 121;

string read_file(const string &path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

/* The compiler's messages go to the file `log`. */
bool run_compiler(const Words &options, const Words &more, const string &log) {
    std::vector<const char *> command = {EMULATOR_COMPILER_COMMAND};
    for (const Words *words : {&options, &more})
        for (const string &word : *words)
            command.push_back(word.c_str());
    command.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    const int error = posix_spawn(&child, command[0], &actions, nullptr, (char *const *)command.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = -1;
    while (!error && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

/* A kernel's name is the word before the first parenthesis after its mark. */
string describe_kernels(const string &text) {
    std::set<string> names;
    for (size_t at = text.find(KERNEL_MARK); at != string::npos; at = text.find(KERNEL_MARK, at + 1)) {
        const size_t last = text.find_last_not_of(" \t\n", text.find('(', at) - 1);
        const size_t before = text.find_last_of(" \t\n", last);
        names.insert(text.substr(before + 1, last - before));
    }
    string source = "\n";
    for (const string &name : names)
        source += "extern \"C\" EMULATOR_EXPORT void " + (emulator::DESCRIBE_PREFIX + name) +
                  "(emulator::Kernel *out) { *out = emulator::describe(::" + name + "); }\n";
    return source;
}

bool compile_in(const string &folder, const Words &options, _nvrtcProgram &program) {
    const string source = folder + "/kernels.cpp", output = folder + "/output", log = folder + "/log";
    std::ofstream(source) << program.source;
    bool compiled =
        run_compiler(options, {"-E", "-P", string("-D__global__=") + KERNEL_MARK, source, "-o", output}, log);
    if (compiled) {
        std::ofstream(source, std::ios::app) << describe_kernels(read_file(output));
        compiled = run_compiler(options, {"-shared", source, "-o", output}, log);
    }
    program.log = read_file(log);
    if (compiled) {
        const string object = read_file(output);
        emulator::ImageHeader header;
        header.object_bytes = object.size();
        program.image = string((const char *)&header, sizeof header) + object;
    }
    return compiled;
}

bool names_unknown_architecture(const char *option) {
    const char *name = strstr(option, "=sm_");
    return name && (atoi(name + 4) < OLDEST_ARCHITECTURE || atoi(name + 4) > NEWEST_ARCHITECTURE);
}

} // namespace

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = CORRIE_TOOLKIT_MAJOR;
    *minor = 0;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    switch (result) {
    case NVRTC_SUCCESS:
        return "NVRTC_SUCCESS";
    case NVRTC_ERROR_OUT_OF_MEMORY:
        return "NVRTC_ERROR_OUT_OF_MEMORY";
    case NVRTC_ERROR_INVALID_INPUT:
        return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_OPTION:
        return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION:
        return "NVRTC_ERROR_COMPILATION";
    }
    return "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *, int header_count,
                               const char *const *, const char *const *) {
    if (!source || header_count != 0)
        return NVRTC_ERROR_INVALID_INPUT;
    *program = new _nvrtcProgram{source, "", ""};
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    delete *program;
    *program = nullptr;
    return NVRTC_SUCCESS;
}

/* Of the options, only -DNAME reaches the compiler. */
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    Words definitions;
    for (int i = 0; i < count; i++) {
        if (names_unknown_architecture(options[i])) {
            program->log = "nvrtc: error: invalid value for --gpu-architecture (-arch)";
            return NVRTC_ERROR_INVALID_OPTION;
        }
        if (strncmp(options[i], "-D", 2) == 0)
            definitions.push_back(options[i]);
    }
    std::error_code ignored;
    string folder = std::filesystem::temp_directory_path(ignored) / "corrie-emulator-XXXXXX";
    if (!mkdtemp(folder.data())) {
        program->log = "cannot make " + folder;
        return NVRTC_ERROR_COMPILATION;
    }
    const bool compiled = compile_in(folder, definitions, *program);
    std::filesystem::remove_all(folder, ignored);
    return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) {
    *bytes = program->log.size() + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    memcpy(log, program->log.c_str(), program->log.size() + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
    *bytes = program->image.size();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    memcpy(cubin, program->image.data(), program->image.size());
    return NVRTC_SUCCESS;
}
