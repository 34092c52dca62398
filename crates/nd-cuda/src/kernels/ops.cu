// The element-wise ops, under their Rust names. Integers go through u64, where overflow wraps.

#define UNARY(name, of_float, of_integer) \
    template <class T> T op_##name(T x) { if constexpr (is_float<T>) return of_float; else return T(of_integer); }
#define BINARY(name, of_floats, of_integers) \
    template <class T> T op_##name(T a, T b) { if constexpr (is_float<T>) return of_floats; else return T(of_integers); }
#define ANY_UNARY(name, value) template <class T> auto op_##name(T x) { return value; }
#define ANY_BINARY(name, value) template <class T> auto op_##name(T a, T b) { return value; }

template <class T> constexpr u32 WIDTH = 8 * sizeof(T);

template <class T> u64 unsigned_bits(T x) { return u64(x) & ~0ull >> (64 - WIDTH<T>); }

UNARY(neg, -x, 0 - u64(x))
UNARY(abs, fabs(x), x < 0 ? 0 - u64(x) : u64(x))
UNARY(sign, x == 0 ? T(0) : x != x ? x : copysign(T(1), x), (x > 0) - (x < 0))
UNARY(square, x * x, u64(x) * u64(x))
UNARY(floor, floor(x), x)
UNARY(ceil, ceil(x), x)
UNARY(trunc, trunc(x), x)
UNARY(round, round(x), x)
UNARY(round_ties_even, rint(x), x)
ANY_UNARY(not, (same<T, bool> ? T(!x) : T(~u64(x))))
ANY_UNARY(count_ones, T(__popcll(unsigned_bits(x))))
ANY_UNARY(recip, 1 / x)
ANY_UNARY(sqrt, sqrt(x))
ANY_UNARY(rsqrt, 1 / sqrt(x))
ANY_UNARY(cbrt, cbrt(x))
ANY_UNARY(exp2, exp2(x))
ANY_UNARY(exp_m1, expm1(x))
ANY_UNARY(ln_1p, log1p(x))
ANY_UNARY(log2, log2(x))
ANY_UNARY(log10, log10(x))
ANY_UNARY(sin, sin(x))
ANY_UNARY(cos, cos(x))
ANY_UNARY(tan, tan(x))
ANY_UNARY(asin, asin(x))
ANY_UNARY(acos, acos(x))
ANY_UNARY(atan, atan(x))
ANY_UNARY(sinh, sinh(x))
ANY_UNARY(cosh, cosh(x))
ANY_UNARY(asinh, asinh(x))
ANY_UNARY(acosh, acosh(x))
ANY_UNARY(atanh, atanh(x))
ANY_UNARY(erf, erf(x))
ANY_UNARY(erfc, erfc(x))
ANY_UNARY(precise_gelu, x == lowest<T>() ? T(-0.0) : erfc(x * T(-0.707106781186547524401)) / 2 * x)
ANY_UNARY(is_nan, x != x)
ANY_UNARY(is_infinite, fabs(x) == highest<T>())
ANY_UNARY(is_finite, fabs(x) < highest<T>())

// Dividing by 0 or by -1 is where C++ has no answer, or may have none.
template <class T> bool is_risky(T divisor) { return divisor == 0 || (is_signed<T> && divisor == T(-1)); }

BINARY(add, a + b, u64(a) + u64(b))
BINARY(sub, a - b, u64(a) - u64(b))
BINARY(mul, a * b, u64(a) * u64(b))
BINARY(div, a / b, is_risky(b) ? op_mul(a, b) : a / b)
BINARY(rem, fmod(a, b), is_risky(b) ? 0 : a % b)

// Whether flooring differs from truncating.
template <class T> bool straddles(T remainder, T divisor) { return remainder != 0 && (remainder < 0) != (divisor < 0); }

template <class T> T op_floor_div(T a, T b) {
    const T rest = op_rem(a, b), step = straddles(rest, b);
    if constexpr (is_float<T>) return b == 0 ? a / b : copysign(round((a - rest) / b) - step, a / b);
    else return op_sub(op_div(a, b), step);
}

template <class T> T op_floor_mod(T a, T b) {
    const T rest = op_rem(a, b);
    if constexpr (is_float<T>) if (rest == 0) return copysign(T(0), b);
    return straddles(rest, b) ? op_add(rest, b) : rest;
}

inline u64 wrapping_power(u64 base, u64 exponent) {
    u64 power = 1;
    for (; exponent != 0; exponent >>= 1, base *= base) {
        if (exponent & 1) power *= base;
    }
    return power;
}

template <class T> T op_rotate_left(T a, T b) {
    const u32 places = u32(b) % WIDTH<T>;
    return T(unsigned_bits(a) << places | unsigned_bits(a) >> (WIDTH<T> - places) % WIDTH<T>);
}

BINARY(pow, pow(a, b), wrapping_power(u64(a), u64(b)))
ANY_BINARY(minimum, b < a || b != b ? b : a)
ANY_BINARY(maximum, b > a || b != b ? b : a)
ANY_BINARY(atan2, atan2(a, b))
ANY_BINARY(ieee_remainder, remainder(a, b))
ANY_BINARY(leaky_relu, a < 0 ? a * b : a)
ANY_BINARY(thresholded_relu, a <= b ? T(0) : a)
ANY_BINARY(elu, a < 0 ? T(expm1(a)) * b : a)
ANY_BINARY(swish, op_sigmoid(a * b) * a)
ANY_BINARY(replace_nan, a != a ? b : a)
ANY_BINARY(and, T(a & b))
ANY_BINARY(or, T(a | b))
ANY_BINARY(xor, T(a ^ b))
ANY_BINARY(shift_left, T(u64(b) < WIDTH<T> ? u64(a) << u32(b) : 0))
ANY_BINARY(shift_right, u64(b) < WIDTH<T> ? T(a >> u32(b)) : T(a < 0 ? -1 : 0))
ANY_BINARY(rotate_right, op_rotate_left(a, op_neg(b)))
ANY_BINARY(equal, a == b)
ANY_BINARY(not_equal, a != b)
ANY_BINARY(less, a < b)
ANY_BINARY(less_equal, a <= b)
ANY_BINARY(greater, a > b)
ANY_BINARY(greater_equal, a >= b)

template <class T> T op_select(bool mask, T chosen, T otherwise) { return mask ? chosen : otherwise; }

// The order of sorting, in which NaN is greater than every number.
template <class T> bool sorts_before(T a, T b) { return a < b || (a == a && b != b); }

// The arrays that a formula reads: each one's number among the operands, and its dtype.
template <int OPERAND, class T> struct Input {};
template <class... Items> struct List { static constexpr int COUNT = sizeof...(Items); };
