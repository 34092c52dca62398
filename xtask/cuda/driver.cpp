// The driver: two GPUs of different ages, their memory, streams, events and launches.

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "emulator.h"

#define CALL(name, ...) extern "C" int name(__VA_ARGS__)
#define LOCKED std::lock_guard guard(calls)
#define IN_CONTEXT LOCKED; require(current && current->holders > 0, "a call needs a current context")

enum { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_IMAGE = 200, NO_BINARY_FOR_GPU = 209 };
constexpr size_t PAGE = 4096, ALIGNMENT = 256;
constexpr int GPU_COUNT = 2;
constexpr size_t LARGEST_WITH_JUNK = 64 << 20, LONGEST_QUEUE = 4096, MOST_ARGUMENT_BYTES = 4096;

static int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

const int DRIVER_VERSION = setting("ND4RS_EMULATED_DRIVER", 13000);
// Only what is touched takes real memory.
static const size_t MEMORY_BYTES = size_t(setting("ND4RS_EMULATED_MIB", 32 << 10)) << 20;
std::mutex calls;
thread_local Gpu* current;
// They outlive the process's other threads.
static Gpu* const gpus = new Gpu[GPU_COUNT]{{setting("ND4RS_EMULATED_GPU", 90)}, {75}};
static std::map<uintptr_t, size_t> pinned;

void record(const std::string& event) {
    static FILE* const log = getenv("ND4RS_EMULATOR_LOG") ? fopen(getenv("ND4RS_EMULATOR_LOG"), "a") : nullptr;
    if (log) fprintf(log, "%s\n", event.c_str()), fflush(log);
}

void require(bool holds, const char* rule) {
    if (holds) return;
    fprintf(stderr, "emulated CUDA: %s\n", rule);
    abort();
}

static bool contains(const std::map<uintptr_t, size_t>& blocks, uintptr_t first, size_t bytes) {
    auto block = blocks.upper_bound(first);
    return block != blocks.begin() && (--block, first - block->first + bytes <= block->second);
}

void require_on_gpu(const void* first, size_t bytes) {
    require(contains(current->blocks, uintptr_t(first), bytes), "an operand must lie in the current GPU");
}

bool has_room(size_t bytes) { return current->used_bytes + bytes <= MEMORY_BYTES; }

void Stream::push(std::function<void()> work) {
    require(gpu == current, "a stream belongs to one context");
    if (waiting.size() == LONGEST_QUEUE) run_until(pushed());
    waiting.push_back(std::move(work));
}

void Stream::run_until(uint64_t count) {
    if (count <= done) return;
    const auto end = waiting.begin() + (count - done);
    for (auto work = waiting.begin(); work != end; ++work) (*work)();
    waiting.erase(waiting.begin(), end);
    done = count;
}

CALL(cuInit, unsigned) {
    // Kernels find the built-ins and the maths library through this one.
    Dl_info self;
    require(dladdr(&calls, &self) && dlopen(self.dli_fname, RTLD_NOW | RTLD_GLOBAL), "the emulator must find itself");
    return SUCCESS;
}

CALL(cuDriverGetVersion, int* version) { return *version = DRIVER_VERSION, SUCCESS; }
CALL(cuDeviceGetCount, int* count) { return *count = GPU_COUNT, SUCCESS; }
CALL(cuDeviceGet, int* device, int ordinal) { return *device = ordinal, SUCCESS; }
CALL(cuDeviceTotalMem_v2, size_t* bytes, int) { return *bytes = MEMORY_BYTES, SUCCESS; }

CALL(cuGetErrorName, int status, const char** name) {
    *name = status == INVALID_IMAGE ? "CUDA_ERROR_INVALID_IMAGE" : status == INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE" : nullptr;
    return *name ? SUCCESS : INVALID_VALUE;
}

CALL(cuDevicePrimaryCtxRetain, Gpu** context, int device) { LOCKED; return *context = gpus + device, gpus[device].holders++, SUCCESS; }

CALL(cuDevicePrimaryCtxRelease_v2, int device) {
    LOCKED;
    require(gpus[device].holders-- > 0, "only a context that is held can be released");
    return record("release with " + std::to_string(gpus[device].used_bytes) + " bytes"), SUCCESS;
}

// The contexts below the thread's current one.
static thread_local struct Below : std::vector<Gpu*> {
    ~Below() { require(empty(), "a thread must pop each context that it pushes"); }
} below;

CALL(cuCtxGetCurrent, Gpu** context) { return *context = current, SUCCESS; }
CALL(cuCtxSetCurrent, Gpu* context) { return current = context, SUCCESS; }
CALL(cuCtxPushCurrent_v2, Gpu* context) { return below.push_back(current), current = context, SUCCESS; }

CALL(cuCtxPopCurrent_v2, Gpu** context) {
    require(!below.empty(), "only a context that was pushed can be popped");
    return *context = current, current = below.back(), below.pop_back(), SUCCESS;
}

CALL(cuDeviceGetAttribute, int* value, int attribute, int device) {
    enum { MAJOR = 75, MINOR = 76 };
    *value = attribute == MAJOR ? gpus[device].architecture / 10 : gpus[device].architecture % 10;
    return attribute == MAJOR || attribute == MINOR ? SUCCESS : INVALID_VALUE;
}

static size_t rounded_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

CALL(cuMemAlloc_v2, uintptr_t* address, size_t bytes) {
    IN_CONTEXT;
    if (bytes == 0) return INVALID_VALUE;
    if (bytes > MEMORY_BYTES - current->used_bytes) return OUT_OF_MEMORY;
    const size_t pages = rounded_up(bytes, PAGE);
    void* start = mmap(nullptr, pages + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(start != MAP_FAILED && mprotect(start, pages, PROT_READ | PROT_WRITE) == 0, "the host must have address space");
    if (bytes <= LARGEST_WITH_JUNK) memset(start, 0xA5, pages);
    record("allocate");
    *address = uintptr_t(start) + pages - rounded_up(bytes, ALIGNMENT);
    current->blocks[*address] = bytes;
    current->used_bytes += bytes;
    return SUCCESS;
}

CALL(cuMemFree_v2, uintptr_t address) {
    IN_CONTEXT;
    const auto block = current->blocks.extract(address);
    require(!block.empty(), "only a live block of the current GPU can be freed");
    record("wait free");
    current->used_bytes -= block.mapped();
    munmap((void*)(address / PAGE * PAGE), rounded_up(block.mapped(), PAGE) + PAGE);
    return SUCCESS;
}

CALL(cuMemHostAlloc, void** memory, size_t bytes, unsigned) {
    IN_CONTEXT;
    pinned[uintptr_t(*memory = malloc(bytes))] = bytes;
    return SUCCESS;
}

static int transfer(void* to, const void* from, size_t bytes, Stream* stream, bool is_upload) {
    IN_CONTEXT;
    require_on_gpu(is_upload ? to : from, bytes);
    require(contains(pinned, uintptr_t(is_upload ? from : to), bytes), "a transfer must use pinned memory");
    record(is_upload ? "upload" : "download");
    stream->push([=] { memcpy(to, from, bytes); });
    return SUCCESS;
}

CALL(cuMemcpyHtoDAsync_v2, void* to, const void* from, size_t bytes, Stream* stream) { return transfer(to, from, bytes, stream, true); }
CALL(cuMemcpyDtoHAsync_v2, void* to, const void* from, size_t bytes, Stream* stream) { return transfer(to, from, bytes, stream, false); }

CALL(cuStreamCreate, Stream** stream, unsigned) { IN_CONTEXT; return *stream = new Stream{current}, SUCCESS; }
CALL(cuThreadExchangeStreamCaptureMode, int* mode) { return *mode = 0, SUCCESS; }
CALL(cuStreamDestroy_v2, Stream* stream) { IN_CONTEXT; return delete stream, SUCCESS; }

static std::atomic<bool> is_stalled;
static std::atomic<int> stalled_threads;

// For tests: while the GPU is stalled, a wait for its work does not return. Gives how many are waiting.
CALL(emulator_stall, bool stalls) { return is_stalled = stalls, stalled_threads; }

static int wait_for(Stream* stream, uint64_t count) {
    if (LOCKED; count <= stream->done) return SUCCESS;
    for (stalled_threads++; is_stalled;) std::this_thread::yield();
    stalled_threads--;
    IN_CONTEXT;
    return stream->run_until(count), SUCCESS;
}

CALL(cuStreamSynchronize, Stream* stream) {
    record("wait stream");
    return wait_for(stream, [=] { IN_CONTEXT; return stream->pushed(); }());
}

struct Event {
    Gpu* gpu;
    Stream* stream = nullptr;
    uint64_t count = 0;
};

CALL(cuEventCreate, Event** event, unsigned) { IN_CONTEXT; return *event = new Event{current}, SUCCESS; }

CALL(cuEventRecord, Event* event, Stream* stream) {
    IN_CONTEXT;
    require(event->gpu == stream->gpu, "an event belongs to one context");
    return *event = {event->gpu, stream, stream->pushed()}, SUCCESS;
}

CALL(cuEventSynchronize, Event* event) {
    if (!event->stream) return SUCCESS;
    if (LOCKED; event->count > event->stream->done) record("wait event");
    return wait_for(event->stream, event->count);
}

struct Function {
    Gpu* gpu;
    void* library;
};

// A binary is the version of its compiler, the architecture that it is for, and the path of a shared library.
CALL(cuModuleLoadData, Function** module, const char* binary) {
    IN_CONTEXT;
    if (!has_room()) return OUT_OF_MEMORY;
    int version, architecture, path;
    if (sscanf(binary, "%d %d %n", &version, &architecture, &path) != 2 || version / 1000 > DRIVER_VERSION / 1000) return INVALID_IMAGE;
    // Machine code runs on the later GPUs of its own generation.
    if (architecture / 10 != current->architecture / 10 || architecture > current->architecture) return NO_BINARY_FOR_GPU;
    void* library = dlopen(binary + path, RTLD_NOW);
    require(library, dlerror());
    return *module = new Function{current, library}, SUCCESS;
}

CALL(cuModuleUnload, Function* module) { IN_CONTEXT; return delete module, SUCCESS; }

CALL(cuModuleGetFunction, Function** function, Function* module, const char* name) {
    IN_CONTEXT;
    *function = module;
    return dlsym(module->library, name) ? SUCCESS : INVALID_VALUE;
}

CALL(cuLaunchKernel, Function* function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
     unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream* stream, void** parameters, void** extra) {
    IN_CONTEXT;
    require(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && shared_bytes == 0 && !parameters
                && extra[0] == (void*)1 && extra[2] == (void*)2 && !extra[4],
            "only flat grids with one buffer of arguments are emulated");
    require(function->gpu == current, "a function belongs to one context");
    const size_t bytes = *(size_t*)extra[3];
    if (blocks == 0 || blocks >> 31 || threads == 0 || threads > 1024 || bytes > MOST_ARGUMENT_BYTES) return INVALID_VALUE;
    require(bytes == *(size_t*)dlsym(function->library, "argument_bytes"), "the arguments must have the kernel's size");

    const std::vector<uint64_t> words((uint64_t*)extra[1], (uint64_t*)extra[1] + bytes / 8);
    for (const Gpu* other = gpus; other < gpus + GPU_COUNT; other++) {
        for (uint64_t word : words) require(other == current || !contains(other->blocks, word, 1), "a kernel cannot reach another GPU");
    }
    record(std::string("launch ") + (const char*)dlsym(function->library, "kernel_name"));
    const auto entry = (Entry)dlsym(function->library, "run_thread");
    stream->push([=] { run_grid(entry, words.data(), blocks, threads); });
    return SUCCESS;
}
