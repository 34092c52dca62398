// NVRTC: g++ compiles the kernel for the host, once. Its source is recorded for the real compiler.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

#include "emulator.h"

#define CALL(name, ...) extern "C" int name(__VA_ARGS__)

enum { SUCCESS = 0, INVALID_OPTION = 5, COMPILATION = 6, BUILTIN_OPERATION_FAILURE = 7 };

struct Program {
    std::string source, log = "", binary = "";
};

constexpr char EXPORTS[] = R"(
extern "C" void run_thread(const void* arguments) { ENTRY(*static_cast<const Args*>(arguments)); }
extern "C" const unsigned long argument_bytes = sizeof(Args);
)";

constexpr char COMPILER[] =
    "g++ -x c++ -std=c++17 -pipe -shared -fPIC -nostdlib -fno-exceptions -fno-gnu-unique -fno-strict-aliasing "
    "-ffp-contract=off -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error "
    "-include \"$ND4RS_EMULATOR/device.h\"";

// What nvrtcGetSupportedArchs gives in 12.0, 12.9 and 13.0, from Volta on.
static const std::vector<int> ARCHITECTURES = VERSION < 12080   ? std::vector{70, 72, 75, 80, 86, 87, 89, 90}
                                              : VERSION < 13000 ? std::vector{70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121}
                                                                : std::vector{75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

// The real one loads a second library when it first compiles. A file beside this one stands for that.
static bool has_builtins() {
    Dl_info self;
    return dladdr(&ARCHITECTURES, &self) && std::filesystem::exists(std::filesystem::path(self.dli_fname).replace_filename("builtins"));
}

// The file in `kernels/` that a source is an instance of.
static std::string kernel_name(const std::string& source) {
    const std::string mark = "#define ENTRY nd4rs_";
    const size_t start = source.find(mark) + mark.size();
    return source.substr(start, source.find('\n', start) - start);
}

// Threads may race to build one library, so each works under a name of its own.
static bool build(Program& program, const std::string& folder, const std::string& library) {
    if (std::filesystem::exists(folder + library)) return true;
    const std::string own = library + "." + std::to_string(gettid()), quoted = " \"$ND4RS_EMULATOR\"" + own;
    std::ofstream(folder + own + ".cpp") << program.source << EXPORTS << "extern \"C\" const char kernel_name[] = \"" << kernel_name(program.source) << "\";";
    FILE* output = popen((COMPILER + quoted + ".cpp -o" + quoted + " 2>&1").c_str(), "r");
    require(output, "a shell must start");
    for (int c; (c = fgetc(output)) != EOF;) program.log += char(c);
    if (pclose(output) != 0) return false;
    std::filesystem::remove(folder + own + ".cpp");
    std::filesystem::rename(folder + own, folder + library);
    return true;
}

CALL(nvrtcCreateProgram, Program** program, const char* source) { return *program = new Program{source}, SUCCESS; }
CALL(nvrtcDestroyProgram, Program** program) { return delete *program, SUCCESS; }
CALL(nvrtcVersion, int* major, int* minor) { return *major = VERSION / 1000, *minor = VERSION % 1000 / 10, SUCCESS; }
CALL(nvrtcGetNumSupportedArchs, int* count) { return *count = ARCHITECTURES.size(), SUCCESS; }
CALL(nvrtcGetSupportedArchs, int* all) { return std::copy(ARCHITECTURES.begin(), ARCHITECTURES.end(), all), SUCCESS; }
CALL(nvrtcGetPTXSize, Program*, size_t* size) { return *size = std::to_string(VERSION).size() + 1, SUCCESS; }
CALL(nvrtcGetPTX, Program*, char* text) { return strcpy(text, std::to_string(VERSION).c_str()), SUCCESS; }
CALL(nvrtcGetProgramLogSize, Program* program, size_t* size) { return *size = program->log.size() + 1, SUCCESS; }
CALL(nvrtcGetProgramLog, Program* program, char* log) { return strcpy(log, program->log.c_str()), SUCCESS; }
CALL(nvrtcGetCUBINSize, Program* program, size_t* size) { return *size = program->binary.size() + 1, SUCCESS; }
CALL(nvrtcGetCUBIN, Program* program, char* binary) { return strcpy(binary, program->binary.c_str()), SUCCESS; }

CALL(nvrtcCompileProgram, Program* program, int count, const char* const* options) {
    int architecture = 0;
    bool keeps_roundings = false;
    for (int i = 0; i < count; i++) {
        sscanf(options[i], "--gpu-architecture=sm_%d", &architecture);
        keeps_roundings |= strcmp(options[i], "--fmad=false") == 0;
    }
    if (!std::count(ARCHITECTURES.begin(), ARCHITECTURES.end(), architecture) || !keeps_roundings) return INVALID_OPTION;
    if (!has_builtins()) return program->log = "nvrtc: error: failed to open libnvrtc-builtins.so.", BUILTIN_OPERATION_FAILURE;
    record("compile " + kernel_name(program->source) + " with " + std::to_string(VERSION) + " for " + std::to_string(architecture));

    const char* variable = getenv("ND4RS_EMULATOR");
    require(variable, "ND4RS_EMULATOR must name the emulator's folder");
    const std::string folder = variable, name = std::to_string(std::hash<std::string>()(program->source));
    std::ofstream(folder + "/sources/" + name + ".cu") << program->source;
    program->binary = std::to_string(VERSION) + " " + std::to_string(architecture) + " " + folder + "/built/" + name + ".so";
    return build(*program, folder, "/built/" + name + ".so") ? SUCCESS : COMPILATION;
}
