// One step back through an LSTM with sigmoid gates and tanh. The gates become the gradient of their
// sums. Given: T.

struct Args {
    u64 len, units;
    // As in lstm.cu.
    u64 starts[4];
    const T* peepholes[3];
    T* d_cell;
    // Null at the last step, where `d_cell` is not read either.
    const T* d_hidden;
    T* gates;
    // The cells are those before their masks, which may be null.
    const T *d_output, *cell, *mask, *old_cell, *old_mask;
};

KERNEL {
    const u64 at = thread_index();
    if (at >= args.len) return;
    const u64 example = at / args.units, unit = at - example * args.units;
    T* gates = args.gates + example * 4 * args.units + unit;
    const T input = gates[args.starts[0]], forget = gates[args.starts[1]], offer = gates[args.starts[2]], output = gates[args.starts[3]];
    const auto peeping = [&](T sum, int peephole, T x) { return args.peepholes[0] ? fma(x, args.peepholes[peephole][unit], sum) : sum; };
    const T mask = args.mask ? args.mask[example] : T(1), shown = op_tanh(args.cell[at]);
    const T old = args.old_cell[at] * (args.old_mask ? args.old_mask[example] : T(1));

    const T d_hidden = (args.d_output[at] + (args.d_hidden ? args.d_hidden[at] : T(0))) * mask;
    const T d_output = output * (1 - output) * d_hidden * shown;
    const T d_cell = peeping((1 - shown * shown) * output * d_hidden + (args.d_hidden ? args.d_cell[at] * mask : T(0)), 2, d_output);
    const T d_input = input * (1 - input) * d_cell * offer, d_forget = forget * (1 - forget) * d_cell * old;
    gates[args.starts[0]] = d_input, gates[args.starts[1]] = d_forget, gates[args.starts[3]] = d_output;
    gates[args.starts[2]] = (1 - offer * offer) * d_cell * input;
    args.d_cell[at] = peeping(peeping(d_cell * forget, 0, d_input), 1, d_forget);
}
