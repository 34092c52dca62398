// Each pixel sums the cells of the patches that lie over it. Given: T, Finish.

struct Args {
    Windows<Index, AXES, PACK> windows;
    Frames<T, AXES> patches;
    i64 cell_steps[AXES];
    Finish finish;
};

KERNEL {
    if (thread_index() >= args.windows.threads) return;
    const auto spot = args.windows.spot<true>();
    const T* patches = args.patches.first + spot.example * args.patches.example + spot.channel * args.patches.channel;
    Pack<T, PACK> sums = {};
    Index place[AXES];
    args.windows.each_window(spot.at, place, args.patches.steps, args.cell_steps, [&](Index offset) {
        const auto values = load_as<PACK, T>(patches + offset);
#pragma unroll
        for (int i = 0; i < PACK; i++) sums.at[i] += values.at[i];
    });
    args.finish.store(sums, spot.channel);
}
