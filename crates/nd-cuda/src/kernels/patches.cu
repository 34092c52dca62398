// Copies windows into rows of `[groups, cells, inputs]`, with zeros for padding. Given: In, Out.

struct Args {
    Windows<Index, AXES, PACK> windows;
    Frames<In, AXES> x;
    Out* out;
    // The inputs are those of one group.
    u64 cells, inputs;
};

KERNEL {
    if (thread_index() >= args.windows.threads) return;
    const auto spot = args.windows.spot<false>();
    const Index cells = args.cells, inputs = args.inputs, input = spot.channel % inputs;
    const In* x = args.x.first + spot.example * args.x.example + spot.channel * args.x.channel;
    Out* out = args.out + (spot.row * Index(args.windows.channels) + spot.channel - input) * cells + input;
    args.windows.each_cell<true, true>(spot.at, args.x.steps, [&](Index offset, Index cell, bool is_inside) {
        *reinterpret_cast<Pack<Out, PACK>*>(out + cell * inputs) = is_inside ? load_as<PACK, Out>(x + offset) : Pack<Out, PACK>{};
        return true;
    });
}
