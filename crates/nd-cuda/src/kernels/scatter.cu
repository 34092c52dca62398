// Updates the elements that sorted indices name along one axis.
// Given: T, `T update(old, new)`, `T merge(a, b)`, IS_ASSIGNED, FAN_BITS, LOOPS.
//
// Of the threads with the same index, one applies all their updates in order, so no atomics are needed.
// Earlier launches have merged each aligned span of 2^FAN_BITS such updates into a total, and then as
// many of those, and so on. That thread takes the longest totals that it can.

struct Args {
    T* out;
    const T* updates;
    const i64* indices;
    // Where along the axis each index stood before the sort.
    const i64* sources;
    // A row for each total, and a column for each lane along the axis. Null if there are none.
    T* totals;
    i64 len, stride, update_stride, lanes;
    // This launch writes the totals of 2^bits updates, or with 0 the output.
    i64 bits;
    // Over the output and the updates without that axis, the indices, the place along the axis, and the lanes.
    Walk<5, LOOPS> walk;
};

KERNEL {
    if (thread_index() >= args.walk.count) return;
    const auto at = args.walk.at(thread_index());
    const i64 *indices = args.indices + at.of[2], *sources = args.sources + at.of[2], place = at.of[3];
    // These count from the thread's own place.
    const auto is_same = [&](i64 i) { return place + i >= 0 && place + i < args.len && indices[i] == indices[0]; };
    const auto total = [&](i64 i, i64 bits) { return args.totals + ((args.len >> bits) + ((place + i) >> bits)) * args.lanes + at.of[4]; };
    const auto piece = [&](i64 i, i64 bits) { return bits ? *total(i, bits) : args.updates[at.of[1] + sources[i] * args.update_stride]; };

    if (args.bits) {
        const i64 span = 1ll << args.bits, lower = args.bits - FAN_BITS;
        if (!is_same(span - 1)) return;
        T value = piece(0, lower);
        for (i64 i = 1ll << lower; i < span; i += 1ll << lower) value = merge(value, piece(i, lower));
        *total(0, args.bits) = value;
        return;
    }
    if (is_same(IS_ASSIGNED ? 1 : -1)) return;
    T* element = args.out + at.of[0] + indices[0] * args.stride;
    T value = *element;
    for (i64 i = 0, bits; is_same(i); i += 1ll << bits) {
        const auto has_total = [&](i64 span) { return args.totals && ((place + i) & (span - 1)) == 0 && is_same(i + span - 1); };
        for (bits = 0; has_total(1ll << (bits + FAN_BITS));) bits += FAN_BITS;
        value = update(value, piece(i, bits));
    }
    *element = value;
}
