// A convolution whose groups have too few inputs for a matrix product. Given: In, T, Finish, IS_DEPTHWISE.
//
// A thread's outputs each have an input of their own if it is depthwise, and otherwise lie in one group.

struct Args {
    Windows<Index, AXES, PACK> windows;
    Frames<In, AXES> x;
    // [cells, inputs, all outputs].
    const T* weights;
    // Of one group.
    u64 inputs, outputs;
    Finish finish;
};

KERNEL {
    if (thread_index() >= args.windows.threads) return;
    const auto spot = args.windows.spot<false>();
    const Index inputs = IS_DEPTHWISE ? 1 : args.inputs, channels = args.windows.channels;
    const Index first = IS_DEPTHWISE ? spot.channel : spot.channel / Index(args.outputs) * inputs;
    const In* x = args.x.first + spot.example * args.x.example + first * args.x.channel;
    Pack<T, PACK> sums = {};
    args.windows.each_cell<true, false>(spot.at, args.x.steps, [&](Index offset, Index cell, bool) {
        for (Index input = 0; input < inputs; input++) {
            const auto values = load_as<IS_DEPTHWISE ? PACK : 1, T>(x + offset + input * Index(args.x.channel));
            const auto weights = load_as<PACK, T>(args.weights + (cell * inputs + input) * channels + spot.channel);
#pragma unroll
            for (int i = 0; i < PACK; i++) sums.at[i] = fma(values.at[IS_DEPTHWISE ? i : 0], weights.at[i], sums.at[i]);
        }
        return true;
    });
    args.finish.store(sums, spot.channel);
}
