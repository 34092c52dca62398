// What every kernel starts with: the dtypes under their Rust names, casts, and strides.
//
// A kernel is called ENTRY, which is `nd4rs_` and the name of its file, so that a profiler can tell them
// apart. It takes one `Args` whose fields are all 8 bytes wide.

using f64 = double;
using f32 = float;
using i64 = long long;
using i32 = int;
using i16 = short;
using i8 = signed char;
using u64 = unsigned long long;
using u32 = unsigned int;
using u16 = unsigned short;
using u8 = unsigned char;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

#define KERNEL extern "C" __global__ void ENTRY(const __grid_constant__ Args args)

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_float = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_half = same<T, f16> || same<T, bf16>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

// The first bytes of `x`, as another type.
template <class To, class From> To bits_as(From x) {
    static_assert(sizeof(To) <= sizeof(From));
    To y;
    memcpy(&y, &x, sizeof y);
    return y;
}

template <class T> T highest() {
    if constexpr (is_float<T>) return bits_as<f32>(0x7f800000u);
    else return T(~0ull >> (64 - 8 * sizeof(T) + is_signed<T>));
}

template <class T> T lowest() {
    if constexpr (is_float<T>) return -highest<T>();
    else return is_signed<T> ? T(-1 - highest<T>()) : T(0);
}

// NVRTC's wheel has no cuda_fp16.h.
#ifdef __CUDA_ARCH__
inline f32 f16_to_f32(u16 bits) {
    f32 x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

inline u16 f32_to_f16(f32 x) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#endif

// The instruction for this needs sm_80.
inline u16 f32_to_bf16(f32 x) {
    const u32 bits = bits_as<u32>(x);
    return x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// An inexact result gets an odd last bit, so that a second rounding never sees a false tie.
inline f32 round_to_odd(f64 x) {
    const f32 nearest = f32(x);
    const f64 exact = fabs(x), rounded = fabs(f64(nearest));
    return bits_as<f32>((bits_as<u32>(nearest) - (rounded > exact)) | (rounded != exact));
}

// Converts as `Element::cast` does.
template <class To, class From> To to(From x) {
    if constexpr (same<To, From>) return x;
    else if constexpr (same<From, f16>) return to<To>(f16_to_f32(x.bits));
    else if constexpr (same<From, bf16>) return to<To>(bits_as<f32>(u32(x.bits) << 16));
    else if constexpr (is_half<To> && !same<From, f32>) return to<To>(round_to_odd(f64(x)));
    else if constexpr (same<To, f16>) return {f32_to_f16(x)};
    else if constexpr (same<To, bf16>) return {f32_to_bf16(x)};
    else if constexpr (same<To, bool>) return x != 0;
    else if constexpr (is_float<From> && !is_float<To>) {
        if (x != x) return 0;
        if (x <= From(lowest<To>())) return lowest<To>();
        return x >= From(highest<To>()) ? highest<To>() : To(x);
    } else return To(x);
}

inline u64 thread_index() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

inline u64 lesser(u64 a, u64 b) { return a < b ? a : b; }

// Neighbouring elements that one instruction loads or stores.
template <class T, int LEN> struct alignas(sizeof(T) * LEN) Pack { T at[LEN]; };

template <int N> struct Offsets { i64 of[N]; };

// Nested loops over N operands, innermost first. Dividing by a length is a multiplication and a shift.
template <int N, int MOST_LOOPS> struct Walk {
    u64 count, depth;
    struct { u64 len, multiplier, shift; i64 steps[N]; } loops[MOST_LOOPS];

    Offsets<N> at(u64 index) const {
        Offsets<N> offsets = {};
#pragma unroll
        for (int level = 0; level < MOST_LOOPS; level++) {
            const auto& loop = loops[level];
            const bool is_last = level + 1 == MOST_LOOPS || level + 1 >= depth;
            const u64 outer = is_last ? 0 : (__umul64hi(index, loop.multiplier) + index) >> loop.shift;
#pragma unroll
            for (int n = 0; n < N; n++) offsets.of[n] += i64(index - outer * loop.len) * loop.steps[n];
            if (is_last) break;
            index = outer;
        }
        return offsets;
    }
};
