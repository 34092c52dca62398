// Each pixel sums the gradients of the windows in which it is the first greatest. Given: T.

struct Args {
    Windows<Index, AXES, PACK> windows;
    // Both are row-major, and `dy` lies as `y` does.
    Frames<T, AXES> x, y;
    const T* dy;
    T* out;
};

KERNEL {
    if (thread_index() >= args.windows.threads) return;
    const auto spot = args.windows.spot<true>();
    const T *own = args.x.first + thread_index(), *x = args.x.first + spot.example * args.x.example + spot.channel;
    const i64 first = spot.example * args.y.example + spot.channel, none[AXES] = {};
    T sum = 0;
    Index place[AXES];
    args.windows.each_window(spot.at, place, args.y.steps, none, [&](Index window) {
        if (*own != args.y.first[first + window]) return;
        const T* greatest = nullptr;
        args.windows.each_cell<false, false>(place, args.x.steps, [&](Index offset, Index, bool) {
            greatest = x + offset;
            return *greatest != *own;
        });
        if (greatest == own) sum += args.dy[first + window];
    });
    args.out[thread_index()] = sum;
}
