// An element-wise formula. Given: `Out formula(numbers, inputs...)`, Inputs, NUMBERS, PACK, LOOPS.

constexpr int OPERANDS = 1 + Inputs::COUNT;

struct Args {
    // The output comes first.
    void* arrays[OPERANDS];
    u64 numbers[NUMBERS];
    // So many threads take PACK neighbours each, which makes for wide loads. The rest take one element.
    u64 packs;
    // A bit for each operand that stays on one element throughout a pack.
    u64 repeats;
    Walk<OPERANDS, LOOPS> walk;
};

template <class T, int LEN> Pack<T, LEN> load(const Args& args, int operand, i64 offset) {
    const T* first = static_cast<const T*>(args.arrays[operand]) + offset;
    if (LEN == 1 || !(args.repeats >> operand & 1)) return *reinterpret_cast<const Pack<T, LEN>*>(first);
    Pack<T, LEN> pack;
#pragma unroll
    for (int i = 0; i < LEN; i++) pack.at[i] = *first;
    return pack;
}

template <int LEN, class... T> Pack<Out, LEN> evaluate(const u64* numbers, Pack<T, LEN>... inputs) {
    Pack<Out, LEN> results;
#pragma unroll
    for (int i = 0; i < LEN; i++) results.at[i] = formula(numbers, inputs.at[i]...);
    return results;
}

template <int LEN, int... OPERAND, class... T> void run(const Args& args, u64 index, List<Input<OPERAND, T>...>) {
    const auto at = args.walk.at(index);
    *reinterpret_cast<Pack<Out, LEN>*>(static_cast<Out*>(args.arrays[0]) + at.of[0]) =
        evaluate<LEN>(args.numbers, load<T, LEN>(args, OPERAND, at.of[OPERAND])...);
}

KERNEL {
    const u64 thread = thread_index(), single = thread + args.packs * (PACK - 1);
    if (thread < args.packs) run<PACK>(args, thread * PACK, Inputs{});
    else if (single < args.walk.count) run<1>(args, single, Inputs{});
}
