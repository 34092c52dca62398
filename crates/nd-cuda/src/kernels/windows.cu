// Windows over a batch whose channels are last. `Index` has 32 bits where that is enough, since a GPU
// works those several times as fast.

struct Axis { i64 size, kernel, stride, dilation, before, count; };

// The first element of `[batch, space.., channels]`, and the steps along those axes.
template <class T, int AXES> struct Frames {
    const T* first;
    i64 example, steps[AXES], channel;
};

template <int LEN, class To, class From> Pack<To, LEN> load_as(const From* first) {
    const auto given = *reinterpret_cast<const Pack<From, LEN>*>(first);
    Pack<To, LEN> pack;
#pragma unroll
    for (int i = 0; i < LEN; i++) pack.at[i] = to<To>(given.at[i]);
    return pack;
}

// A thread takes PACK channels of one window or pixel. Neighbouring threads take neighbouring channels.
template <class Index, int AXES, int PACK> struct Windows {
    // The threads start at this window or pixel, counted through the batch.
    u64 threads, first, channels;
    Axis axes[AXES];

    // `row` counts the windows or pixels of this launch.
    struct Spot { Index row, example, at[AXES], channel; };

    template <bool IS_PIXEL> Spot spot() const {
        const Index thread = thread_index(), packs = channels / PACK;
        Spot spot = {thread / packs, 0, {}, thread % packs * PACK};
        spot.example = spot.row + Index(first);
#pragma unroll
        for (int axis = AXES - 1; axis >= 0; axis--) {
            const Index len = IS_PIXEL ? axes[axis].size : axes[axis].count;
            spot.at[axis] = spot.example % len;
            spot.example /= len;
        }
        return spot;
    }

    // Calls `visit(offset, cell, is_inside)` for the cells of a window in row-major order, until it
    // gives false. Each step of a pixel adds one of `steps` to the offset. Only an op that has a value
    // for each cell numbers them.
    template <bool NUMBERS_CELLS, bool VISITS_PADDING, int AXIS = 0, class Visit>
    bool each_cell(const Index* place, const i64* steps, Visit visit, Index offset = 0, Index cell = 0, bool is_inside = true) const {
        if constexpr (AXIS == AXES) return visit(offset, cell, is_inside);
        else {
            const Axis& axis = axes[AXIS];
            const Index size = axis.size, kernel = axis.kernel, dilation = axis.dilation;
            const Index start = place[AXIS] * Index(axis.stride) - Index(axis.before);
            for (Index k = VISITS_PADDING || start >= 0 ? 0 : (dilation - 1 - start) / dilation; k < kernel; k++) {
                const Index pixel = start + k * dilation;
                if (!VISITS_PADDING && pixel >= size) break;
                const bool stays_inside = !VISITS_PADDING || (is_inside && pixel >= 0 && pixel < size);
                const Index moved = stays_inside ? offset + pixel * Index(steps[AXIS]) : 0, number = NUMBERS_CELLS ? cell * kernel + k : 0;
                if (!each_cell<NUMBERS_CELLS, VISITS_PADDING, AXIS + 1>(place, steps, visit, moved, number, stays_inside)) return false;
            }
            return true;
        }
    }

    // Calls `visit(offset)` for the windows that have a pixel, and leaves each one's `place` for it.
    // The offset moves by `steps` from window to window, and by `cell_steps` with the pixel's cell.
    template <int AXIS = 0, class Visit>
    void each_window(const Index* pixel, Index* place, const i64* steps, const i64* cell_steps, Visit visit, Index offset = 0) const {
        if constexpr (AXIS == AXES) visit(offset);
        else {
            const Axis& axis = axes[AXIS];
            const Index stride = axis.stride, dilation = axis.dilation, padded = pixel[AXIS] + Index(axis.before);
            const Index last_cell = axis.kernel - 1, count = axis.count, earliest = padded - last_cell * dilation;
            // Whichever of the windows and the cells lie further apart are the fewer to try.
            const bool by_cells = dilation > stride;
            const Index first = earliest > 0 ? (earliest - 1) / stride + 1 : 0;
            Index start = by_cells ? earliest : first * stride;
            for (; start <= padded; start += by_cells ? dilation : stride) {
                const Index own = start / stride, cell = dilation == 1 ? padded - start : (padded - start) / dilation;
                if (own >= count) break;
                if (start < 0 || own * stride + cell * dilation != padded) continue;
                place[AXIS] = own;
                each_window<AXIS + 1>(pixel, place, steps, cell_steps, visit, offset + own * Index(steps[AXIS]) + cell * Index(cell_steps[AXIS]));
            }
        }
    }
};

// What a layer does with its sums. `added` and `out` are row-major, and the first two may be null.
template <class T, class Added, class Out, class Activation> struct Epilogue {
    const T* bias;
    const Added* added;
    Out* out;
    Activation activation;

    template <int LEN> void store(Pack<T, LEN> sums, i64 channel) const {
        const u64 at = thread_index() * LEN;
        Pack<Out, LEN> results;
#pragma unroll
        for (int i = 0; i < LEN; i++) {
            T sum = sums.at[i];
            if (bias) sum += bias[channel + i];
            if (added) sum += to<T>(added[at + i]);
            results.at[i] = to<Out>(activation(sum));
        }
        *reinterpret_cast<Pack<Out, LEN>*>(out + at) = results;
    }
};
