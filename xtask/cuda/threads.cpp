// The threads of a block, as fibers that take turns at each barrier or shuffle.

#include <ucontext.h>

#include <cstring>

#include "emulator.h"

extern "C" {
struct uint3 { unsigned x; };
uint3 threadIdx, blockIdx, blockDim;
}

constexpr unsigned WARP = 32, MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = 64 << 10;

struct Barrier {
    unsigned arrived = 0;
    uint64_t passes = 0;
};

struct Fiber {
    ucontext_t context;
    bool is_done;
    // It may go on once this barrier has been passed so often.
    const Barrier* barrier;
    uint64_t passes;
    alignas(16) char stack[STACK_BYTES];
};

struct Warp {
    Barrier barrier;
    // Two sets, because a thread may offer its next value before the others have read the last.
    unsigned offered[2][WARP];
};

static Fiber fibers[MOST_THREADS];
static Warp warps[MOST_THREADS / WARP];
static Barrier block_barrier;
static ucontext_t scheduler;
static bool has_fibers;
static Entry kernel;
static const void* kernel_arguments;

static void wait_at(Barrier& barrier, unsigned members) {
    require(has_fibers, "if one thread of a block waits for others, its first thread must too");
    Fiber& fiber = fibers[threadIdx.x];
    fiber.barrier = &barrier;
    fiber.passes = barrier.passes + 1;
    if (++barrier.arrived == members) barrier = {0, fiber.passes};
    swapcontext(&fiber.context, &scheduler);
}

extern "C" void __syncthreads() { wait_at(block_barrier, blockDim.x); }

extern "C" unsigned __shfl_sync(unsigned mask, unsigned value, unsigned lane) {
    require(mask == ~0u && lane < WARP && blockDim.x % WARP == 0, "only shuffles of whole warps are emulated");
    Warp& warp = warps[threadIdx.x / WARP];
    unsigned* offered = warp.offered[warp.barrier.passes % 2];
    offered[threadIdx.x % WARP] = value;
    wait_at(warp.barrier, WARP);
    return offered[lane];
}

static void resume(unsigned thread) {
    threadIdx.x = thread;
    swapcontext(&scheduler, &fibers[thread].context);
}

static void start(unsigned thread) {
    Fiber& fiber = fibers[thread];
    fiber.is_done = false;
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack, 0, STACK_BYTES};
    fiber.context.uc_link = &scheduler;
    makecontext(&fiber.context, [] { kernel(kernel_arguments), fibers[threadIdx.x].is_done = true; }, 0);
    resume(thread);
}

// After the first, threads go from last to first, which shows up code that counts on their order.
static void run_block() {
    has_fibers = true;
    start(0);
    has_fibers = !fibers[0].is_done;
    for (unsigned thread = blockDim.x - 1; thread > 0; thread--) {
        if (has_fibers) start(thread);
        else threadIdx.x = thread, kernel(kernel_arguments);
    }
    while (has_fibers) {
        unsigned done = 0, resumed = 0;
        for (unsigned thread = blockDim.x; thread-- > 0;) {
            const Fiber& fiber = fibers[thread];
            if (fiber.is_done) done++;
            else if (fiber.barrier->passes >= fiber.passes) resume(thread), resumed++;
        }
        if (done == blockDim.x) return;
        require(resumed > 0, "every thread must reach a barrier or shuffle that others wait at");
    }
}

void run_grid(Entry entry, const void* arguments, unsigned blocks, unsigned threads) {
    kernel = entry, kernel_arguments = arguments, blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) run_block();
}

// These are inline PTX on a GPU.
extern "C" float f16_to_f32(unsigned short bits) {
    _Float16 half;
    memcpy(&half, &bits, 2);
    return half;
}

extern "C" unsigned short f32_to_f16(float x) {
    const _Float16 half = x;
    unsigned short bits;
    memcpy(&bits, &half, 2);
    return bits;
}
