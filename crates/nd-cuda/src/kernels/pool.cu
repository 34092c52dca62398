// Folds the cells of each window that are not padding. Given: T, Fold, IS_MEAN.

using State = Fold::State;

struct Args {
    Windows<Index, AXES, PACK> windows;
    Frames<T, AXES> x;
    Pack<T, PACK>* out;
};

KERNEL {
    if (thread_index() >= args.windows.threads) return;
    const auto spot = args.windows.spot<false>();
    const T* x = args.x.first + spot.example * args.x.example + spot.channel * args.x.channel;
    Pack<State, PACK> states;
#pragma unroll
    for (State& state : states.at) state = Fold::none();
    Index count = 0;
    args.windows.each_cell<false, false>(spot.at, args.x.steps, [&](Index offset, Index, bool) {
        const auto values = load_as<PACK, State>(x + offset);
#pragma unroll
        for (int i = 0; i < PACK; i++) states.at[i] = Fold::merge(states.at[i], values.at[i]);
        count++;
        return true;
    });
#pragma unroll
    for (State& state : states.at) state = IS_MEAN ? state / State(count) : state;
    args.out[thread_index()] = load_as<PACK, T>(states.at);
}
