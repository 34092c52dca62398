// Ways to fold values, and the merging of the results of a group of threads.

constexpr u32 WARP = 32, MOST_THREADS = 256;

#define FOLD(Name, identity, op)                          \
    template <class T> struct Name {                      \
        using State = T;                                  \
        static T none() { return identity; }              \
        static T merge(T a, T b) { return op(a, b); }     \
    };
FOLD(Sum, 0, op_add)
FOLD(Prod, 1, op_mul)
FOLD(Min, highest<T>(), op_minimum)
FOLD(Max, lowest<T>(), op_maximum)

// The `state` of another thread of this warp. The whole warp must call.
template <class State> State shuffle(State state, u32 lane) {
    u32 words[(sizeof(State) + 3) / 4] = {};
    memcpy(words, &state, sizeof state);
#pragma unroll
    for (u32& word : words) word = __shfl_sync(~0u, word, lane % WARP);
    memcpy(&state, words, sizeof state);
    return state;
}

// Merges the states of `lanes` threads that lie `gap` apart, and gives each the result. Both are
// powers of two, and the whole block must call.
template <class Fold> typename Fold::State merge_group(typename Fold::State state, u32 lanes, u32 gap) {
    __shared__ typename Fold::State shared[MOST_THREADS];
    for (u32 distance = gap; distance < lanes * gap; distance *= 2) {
        const u32 partner = threadIdx.x ^ distance;
        if (distance < WARP) {
            state = Fold::merge(state, shuffle(state, partner));
            continue;
        }
        shared[threadIdx.x] = state;
        __syncthreads();
        state = Fold::merge(state, shared[partner]);
        __syncthreads();
    }
    return state;
}
