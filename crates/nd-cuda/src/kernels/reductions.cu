// What each reduction keeps. `of` makes the state of one element, and `finish` the answer.
// `scaled` gives the state that the elements would have made, had they been multiplied by a factor.

template <class Fold> struct Plain : Fold {
    using State = typename Fold::State;
    template <class T> static State of(T x, u64, f64) { return to<State>(x); }
    static State finish(State state, f64, f64) { return state; }
};

template <class Fold> struct OfMagnitudes : Plain<Fold> {
    template <class T> static auto of(T x, u64, f64) { return fabs(to<typename Fold::State>(x)); }
};

struct Mean : Plain<Sum<f64>> {
    static f64 scaled(f64 sum, f64 factor) { return sum * factor; }
    static f64 finish(f64 sum, f64 count, f64) { return sum / count; }
};

struct Norm2 : Sum<f64> {
    template <class T> static f64 of(T x, u64, f64) { return op_square(to<f64>(x)); }
    static f64 scaled(f64 sum, f64 factor) { return sum * factor * factor; }
    static f64 finish(f64 sum, f64, f64) { return sqrt(sum); }
};

// Sums the differences from a center near the values, and their squares, so that little cancels.
template <bool TAKES_ROOT> struct Spread {
    struct State { f64 sum, squares; };
    static State none() { return {0, 0}; }
    static State merge(State a, State b) { return {a.sum + b.sum, a.squares + b.squares}; }
    static State scaled(State a, f64 factor) { return {a.sum * factor, a.squares * factor * factor}; }

    template <class T> static State of(T x, u64, f64 center) {
        const f64 difference = to<f64>(x) - center;
        return {difference, difference * difference};
    }

    static f64 finish(State state, f64 count, f64 divisor) {
        const f64 spread = state.squares - state.sum * (state.sum / count);
        const f64 variance = (spread < 0 ? 0 : spread) / divisor;
        return TAKES_ROOT ? sqrt(variance) : variance;
    }
};

// `Base` of f64, whose sums and squares no wider type holds. Huge elements, on level 1, are scaled
// down, and tiny ones, on level -1, up. Looking at the result instead would make the caller wait.
template <class Base, bool IS_SQUARE = false> struct Rescaled {
    struct State { typename Base::State sums; i64 level; };
    static State none() { return {Base::none(), -1}; }
    static f64 scale(i64 level) { return level > 0 ? 0x1p-600 : level < 0 ? 0x1p600 : 1; }

    static State of(f64 x, u64 index, f64 center) {
        const f64 size = fabs(x) + fabs(center);
        const i64 level = size > 1e120 ? 1 : size < 1e-120 ? -1 : 0;
        return {Base::of(x * scale(level), index, center * scale(level)), level};
    }

    static State merge(State a, State b) {
        if (a.level == b.level) return {Base::merge(a.sums, b.sums), a.level};
        const State high = a.level > b.level ? a : b, low = a.level > b.level ? b : a;
        const f64 factor = high.level - low.level == 1 ? scale(1) : 0;
        return {Base::merge(high.sums, Base::scaled(low.sums, factor)), high.level};
    }

    static f64 finish(State state, f64 count, f64 divisor) {
        const f64 answer = Base::finish(state.sums, count, divisor) * scale(-state.level);
        return IS_SQUARE ? answer * scale(-state.level) : answer;
    }
};

// Where the first extreme is. A NaN beats every number.
template <class Extreme> struct Position {
    using Value = typename Extreme::State;
    struct State { Value value; u64 index; };
    static State none() { return {Extreme::none(), ~0ull}; }
    template <class T> static State of(T x, u64 index, f64) { return {to<Value>(x), index}; }
    static u64 finish(State state, f64, f64) { return state.index; }

    static bool beats(Value a, Value b) { return b == b && Extreme::merge(b, a) != b; }

    static State merge(State a, State b) {
        return beats(b.value, a.value) || (b.index < a.index && !beats(a.value, b.value)) ? b : a;
    }
};
