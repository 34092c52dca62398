// A reduction over any axes. Given: In, Out, Reduction, KEPT_LOOPS, REDUCED_LOOPS.
//
// A group of threads works on each result. A long one is cut into parts, each with a group of its own,
// and a second launch merges those.

using State = Reduction::State;
// Loads in flight for each thread.
constexpr int BATCH = 8;

struct Args {
    const In* x;
    Out* out;
    // Laid out like the output. If it is null, the first element is the center.
    const f64* centers;
    f64 divisor;
    // Over the input and the output.
    Walk<2, KEPT_LOOPS> kept;
    Walk<1, REDUCED_LOOPS> reduced;
    State* partials;
    // How many partial results there are to merge, or 0 to read the input.
    u64 merged;
    u64 lanes, gap, parts, share;
};

inline State fold(const Args& args, Offsets<2> at, u64 first, u64 end) {
    const In* x = args.x + at.of[0];
    const f64 center = args.centers ? args.centers[at.of[1]] : to<f64>(*x);
    State state = Reduction::none();
    u64 index = first;
    if (args.reduced.depth <= 1) {
        const i64 step = args.reduced.loops[0].steps[0];
        for (; index + (BATCH - 1) * args.lanes < end; index += BATCH * args.lanes) {
            In values[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) values[i] = x[i64(index + i * args.lanes) * step];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                state = Reduction::merge(state, Reduction::of(values[i], index + i * args.lanes, center));
            }
        }
    }
#pragma unroll 2
    for (; index < end; index += args.lanes) {
        state = Reduction::merge(state, Reduction::of(x[args.reduced.at(index).of[0]], index, center));
    }
    return state;
}

KERNEL {
    const u32 lanes = args.lanes, gap = args.gap, parts = args.parts;
    const u32 lane = threadIdx.x / gap % lanes, group = gap == 1 ? threadIdx.x / lanes : threadIdx.x % gap;
    const u64 result = u64(blockIdx.x / parts) * (blockDim.x / lanes) + group, part = blockIdx.x % parts;
    const bool is_wanted = result < args.kept.count;
    const auto at = args.kept.at(is_wanted ? result : 0);

    State state = Reduction::none();
    if (is_wanted && args.merged) {
        for (u64 i = lane; i < args.merged; i += lanes) {
            state = Reduction::merge(state, args.partials[result * args.merged + i]);
        }
    } else if (is_wanted) {
        state = fold(args, at, part * args.share + lane, lesser((part + 1) * args.share, args.reduced.count));
    }
    state = merge_group<Reduction>(state, lanes, gap);

    if (!is_wanted || lane != 0) return;
    if (parts > 1) args.partials[result * parts + part] = state;
    else args.out[at.of[1]] = to<Out>(Reduction::finish(state, f64(args.reduced.count), args.divisor));
}
