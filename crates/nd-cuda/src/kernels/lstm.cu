// One step of an LSTM, from the sums of its gates. Given: T, and the functions Gate, Offer and Shown.

struct Args {
    u64 len, units;
    // Where the input, forget, candidate and output blocks start in a row of sums.
    u64 starts[4];
    // Those of the input, forget and output gates, or null.
    const T* peepholes[3];
    Gate gate;
    Offer offer;
    Shown shown;
    f64 limit;
    // Whether a step that is masked keeps the state. Otherwise the mask multiplies it.
    u64 skips;
    // The old state may be the new one's memory.
    T *hidden, *cell;
    const T *old_hidden, *old_cell;
    T *sums, *output;
    // For training: the cell before the mask. The sums are then replaced by the gates.
    T* kept_cell;
    const T* mask;
};

KERNEL {
    const u64 at = thread_index();
    if (at >= args.len) return;
    const u64 example = at / args.units, unit = at - example * args.units;
    T* sums = args.sums + example * 4 * args.units + unit;
    const auto gate = [&](int block, int peephole, T cell) {
        const T sum = sums[args.starts[block]];
        return args.gate(args.peepholes[0] ? fma(cell, args.peepholes[peephole][unit], sum) : sum);
    };
    const T old = args.old_cell[at], input = gate(0, 0, old), forget = gate(1, 1, old);
    const T offer = args.offer(sums[args.starts[2]]), limit = T(args.limit);
    const T cell = at_least(at_most(input * offer + forget * old, limit), -limit), output = gate(3, 2, cell);
    if (args.kept_cell) {
        args.kept_cell[at] = cell;
        sums[args.starts[0]] = input, sums[args.starts[1]] = forget, sums[args.starts[2]] = offer, sums[args.starts[3]] = output;
    }
    const T mask = args.mask ? args.mask[example] : T(1), factor = args.skips ? T(1) : mask;
    const T hidden = output * args.shown(cell) * factor;
    const bool is_skipped = args.skips && mask == 0;
    args.output[at] = is_skipped ? T(0) : hidden;
    args.hidden[at] = is_skipped ? args.old_hidden[at] : hidden;
    args.cell[at] = is_skipped ? old : cell * factor;
}
