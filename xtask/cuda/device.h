// What CUDA C++ has built in, so that a kernel's own source compiles for the host. It includes no
// header, since each of the many kernels pays for it.

#define __global__
#define __grid_constant__
// Blocks run one after another.
#define __shared__ static
#define memcpy __builtin_memcpy
#define __popcll __builtin_popcountll

extern "C" {
struct uint3 { unsigned x; };
extern uint3 threadIdx, blockIdx, blockDim;
void __syncthreads();
unsigned __shfl_sync(unsigned mask, unsigned value, unsigned lane);
float f16_to_f32(unsigned short bits);
unsigned short f32_to_f16(float x);
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

// Floats go through double, so the host's library adds hardly any error of its own.
#define ONE(name)                                                 \
    inline double name(double x) { return __builtin_##name(x); } \
    inline float name(float x) { return __builtin_##name(x); }
#define TWO(name)                                                              \
    inline double name(double a, double b) { return __builtin_##name(a, b); } \
    inline float name(float a, float b) { return __builtin_##name(a, b); }
ONE(fabs) ONE(floor) ONE(ceil) ONE(trunc) ONE(round) ONE(rint) ONE(sqrt) ONE(cbrt)
ONE(exp2) ONE(expm1) ONE(log1p) ONE(log2) ONE(log10) ONE(erf) ONE(erfc)
ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan)
ONE(sinh) ONE(cosh) ONE(asinh) ONE(acosh) ONE(atanh)
TWO(copysign) TWO(fmod) TWO(remainder) TWO(pow) TWO(atan2)
#undef ONE
#undef TWO

inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
