// A stand-in for libcuda, libnvrtc and libcublas, for tests alone. It is stricter than they are, so
// that a mistake shows at once:
//
// - Work on a stream runs only when something waits for it.
// - New memory holds junk and ends at a page that cannot be touched. Freed memory is gone.
// - A pointer must lie in the current context's GPU, and a transfer must use pinned memory.
// - Kernels are compiled to trap on undefined behaviour, misaligned loads among it.
// - Loading a kernel and starting cuBLAS need free memory.
// - A barrier or shuffle that some thread does not reach ends the process.
// - A thread must not end with a context that it has pushed.
//
// NVRTC and cuBLAS are built once for each VERSION, such as 12090 for 12.9. The driver reads these:
//
// - ND4RS_EMULATED_DRIVER: the version of CUDA that it runs, or else 13000.
// - ND4RS_EMULATED_GPU: the architecture of the first GPU, or else 90. The second has 75.
// - ND4RS_EMULATED_MIB: the memory of each, or else 32 GiB.
// - ND4RS_EMULATOR_LOG: a file that gets a line for each launch, wait, compilation and so on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

struct Gpu {
    int architecture;
    // The size at each address.
    std::map<uintptr_t, size_t> blocks = {};
    size_t used_bytes = 0;
    // Of its primary context.
    int holders = 0;
};

struct Stream {
    Gpu* gpu;
    std::vector<std::function<void()>> waiting = {};
    uint64_t done = 0;

    void push(std::function<void()> work);
    // Runs work until so much of it is done.
    void run_until(uint64_t count);
    uint64_t pushed() const { return done + waiting.size(); }
};

// Held by every call of the driver and of cuBLAS, and so while any kernel runs.
extern std::mutex calls;
extern thread_local Gpu* current;

extern const int DRIVER_VERSION;

// Adds a line to the log, if there is one.
void record(const std::string& event);

// Ends the process unless the rule holds.
void require(bool holds, const char* rule);

// Checks that the bytes lie within one block of the current GPU.
void require_on_gpu(const void* first, size_t bytes);

// Whether the current GPU has memory left for CUDA's own needs.
bool has_room(size_t bytes = 1);

using Entry = void (*)(const void* arguments);
void run_grid(Entry entry, const void* arguments, unsigned blocks, unsigned threads);

extern "C" float f16_to_f32(unsigned short bits);
extern "C" unsigned short f32_to_f16(float x);
