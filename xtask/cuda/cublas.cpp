// cuBLAS, on CBLAS. It checks the arguments as NVIDIA's manual says, and queues the work.

#include <cblas.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "emulator.h"

#define CALL(name, ...) extern "C" int name(Handle* handle, __VA_ARGS__)
#define LOCKED std::lock_guard guard(calls)

enum { SUCCESS = 0, NOT_INITIALIZED = 1, INVALID_VALUE = 7, ARCH_MISMATCH = 8, NOT_SUPPORTED = 15 };
enum { F32 = 0, F64 = 1, F16 = 2, BF16 = 14 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_TF32 = 77, WHOLE_PRECISION_SUMS = 16 };
using Size = int64_t;
constexpr auto ORDER = CblasColMajor;

struct Handle {
    Stream* stream = nullptr;
    int math_mode = 0;
};

extern "C" int cublasCreate_v2(Handle** handle) {
    LOCKED;
    require(current, "cuBLAS needs a current context");
    if (!has_room(32 << 20) || VERSION / 1000 > DRIVER_VERSION / 1000) return NOT_INITIALIZED;
    return record("start cuBLAS " + std::to_string(VERSION)), *handle = new Handle, SUCCESS;
}

extern "C" int cublasDestroy_v2(Handle* handle) { return delete handle, SUCCESS; }
extern "C" int cublasGetProperty(int which, int* value) { return *value = which == 0 ? VERSION / 1000 : VERSION % 1000 / 10, SUCCESS; }

extern "C" const char* cublasGetStatusName(int status) {
    return status == ARCH_MISMATCH ? "CUBLAS_STATUS_ARCH_MISMATCH" : status == INVALID_VALUE ? "CUBLAS_STATUS_INVALID_VALUE" : "CUBLAS_STATUS_OTHER";
}

CALL(cublasSetStream_v2, Stream* stream) { return handle->stream = stream, SUCCESS; }
CALL(cublasSetMathMode, int mode) { return handle->math_mode = mode, SUCCESS; }

static CBLAS_TRANSPOSE op(int transposes) { return transposes ? CblasTrans : CblasNoTrans; }
static CBLAS_UPLO part(int is_upper) { return is_upper ? CblasUpper : CblasLower; }
static CBLAS_SIDE side(int is_right) { return is_right ? CblasRight : CblasLeft; }
static CBLAS_DIAG diagonal(int is_unit) { return is_unit ? CblasUnit : CblasNonUnit; }

// Whether these describe a matrix, which has `rows` and `cols` after it is transposed if `transposes`.
template <class T> static bool is_matrix(const T* first, Size rows, Size cols, Size leading, int transposes = 0) {
    if (transposes) std::swap(rows, cols);
    if (rows < 0 || cols < 0 || leading < std::max<Size>(rows, 1)) return false;
    if (rows > 0 && cols > 0) require_on_gpu(first, ((cols - 1) * leading + rows) * sizeof(T));
    return true;
}

template <class T> static bool is_vector(const T* first, Size len, Size step) { return is_matrix(first, 1, len, step); }

static int queue(Handle* handle, bool is_valid, std::function<void()> work) {
    if (!is_valid) return INVALID_VALUE;
    return record("launch blas"), handle->stream->push(work), SUCCESS;
}

// A result on the host is there when the call returns.
static int run(Handle* handle, bool is_valid, std::function<void()> work) {
    const int status = queue(handle, is_valid, work);
    return record("wait blas"), handle->stream->run_until(handle->stream->pushed()), status;
}

#define ROUTINES(T, L, l)                                                                                               \
    CALL(cublas##L##asum_v2_64, Size n, const T* x, Size dx, T* result) {                                               \
        LOCKED; return run(handle, is_vector(x, n, dx), [=] { *result = cblas_##l##asum(n, x, dx); });                  \
    }                                                                                                                   \
    CALL(cublas##L##nrm2_v2_64, Size n, const T* x, Size dx, T* result) {                                               \
        LOCKED; return run(handle, is_vector(x, n, dx), [=] { *result = cblas_##l##nrm2(n, x, dx); });                  \
    }                                                                                                                   \
    CALL(cublas##L##dot_v2_64, Size n, const T* x, Size dx, const T* y, Size dy, T* result) {                           \
        LOCKED; return run(handle, is_vector(x, n, dx) && is_vector(y, n, dy),                                          \
                           [=] { *result = cblas_##l##dot(n, x, dx, y, dy); });                                         \
    }                                                                                                                   \
    CALL(cublas##L##scal_v2_64, Size n, const T* alpha, T* x, Size dx) {                                                \
        LOCKED; return queue(handle, is_vector(x, n, dx), [=, alpha = *alpha] { cblas_##l##scal(n, alpha, x, dx); });   \
    }                                                                                                                   \
    CALL(cublas##L##axpy_v2_64, Size n, const T* alpha, const T* x, Size dx, T* y, Size dy) {                           \
        LOCKED; return queue(handle, is_vector(x, n, dx) && is_vector(y, n, dy),                                        \
                             [=, alpha = *alpha] { cblas_##l##axpy(n, alpha, x, dx, y, dy); });                         \
    }                                                                                                                   \
    CALL(cublas##L##rotm_v2_64, Size n, T* x, Size dx, T* y, Size dy, const T* p) {                                     \
        const std::array<T, 5> h = {p[0], p[1], p[2], p[3], p[4]};                                                      \
        LOCKED; return queue(handle, is_vector(x, n, dx) && is_vector(y, n, dy),                                        \
                             [=] { cblas_##l##rotm(n, x, dx, y, dy, h.data()); });                                      \
    }                                                                                                                   \
    CALL(cublas##L##gemv_v2_64, int t, Size m, Size n, const T* alpha, const T* a, Size lda, const T* x, Size dx,       \
         const T* beta, T* y, Size dy) {                                                                                \
        LOCKED; return queue(handle, is_matrix(a, m, n, lda) && is_vector(x, t ? m : n, dx) && is_vector(y, t ? n : m, dy), \
            [=, alpha = *alpha, beta = *beta] { cblas_##l##gemv(ORDER, op(t), m, n, alpha, a, lda, x, dx, beta, y, dy); }); \
    }                                                                                                                   \
    CALL(cublas##L##symm_v2_64, int right, int upper, Size m, Size n, const T* alpha, const T* a, Size lda, const T* b, \
         Size ldb, const T* beta, T* c, Size ldc) {                                                                     \
        const Size k = right ? n : m;                                                                                   \
        LOCKED; return queue(handle, is_matrix(a, k, k, lda) && is_matrix(b, m, n, ldb) && is_matrix(c, m, n, ldc),     \
            [=, alpha = *alpha, beta = *beta] {                                                                         \
                cblas_##l##symm(ORDER, side(right), part(upper), m, n, alpha, a, lda, b, ldb, beta, c, ldc);            \
            });                                                                                                         \
    }                                                                                                                   \
    CALL(cublas##L##syrk_v2_64, int upper, int t, Size n, Size k, const T* alpha, const T* a, Size lda, const T* beta,  \
         T* c, Size ldc) {                                                                                              \
        LOCKED; return queue(handle, is_matrix(a, n, k, lda, t) && is_matrix(c, n, n, ldc),                             \
            [=, alpha = *alpha, beta = *beta] {                                                                         \
                cblas_##l##syrk(ORDER, part(upper), op(t), n, k, alpha, a, lda, beta, c, ldc);                          \
            });                                                                                                         \
    }                                                                                                                   \
    CALL(cublas##L##syr2k_v2_64, int upper, int t, Size n, Size k, const T* alpha, const T* a, Size lda, const T* b,    \
         Size ldb, const T* beta, T* c, Size ldc) {                                                                     \
        LOCKED; return queue(handle, is_matrix(a, n, k, lda, t) && is_matrix(b, n, k, ldb, t) && is_matrix(c, n, n, ldc), \
            [=, alpha = *alpha, beta = *beta] {                                                                         \
                cblas_##l##syr2k(ORDER, part(upper), op(t), n, k, alpha, a, lda, b, ldb, beta, c, ldc);                 \
            });                                                                                                         \
    }                                                                                                                   \
    CALL(cublas##L##trsm_v2_64, int right, int upper, int t, int unit, Size m, Size n, const T* alpha, const T* a,      \
         Size lda, T* b, Size ldb) {                                                                                    \
        const Size k = right ? n : m;                                                                                   \
        LOCKED; return queue(handle, is_matrix(a, k, k, lda) && is_matrix(b, m, n, ldb), [=, alpha = *alpha] {          \
            cblas_##l##trsm(ORDER, side(right), part(upper), op(t), diagonal(unit), m, n, alpha, a, lda, b, ldb);       \
        });                                                                                                             \
    }                                                                                                                   \
    CALL(cublas##L##trmm_v2_64, int right, int upper, int t, int unit, Size m, Size n, const T* alpha, const T* a,      \
         Size lda, const T* b, Size ldb, T* c, Size ldc) {                                                              \
        const Size k = right ? n : m;                                                                                   \
        require(b == c && ldb == ldc, "only trmm in place is emulated");                                                \
        LOCKED; return queue(handle, is_matrix(a, k, k, lda) && is_matrix(c, m, n, ldc), [=, alpha = *alpha] {          \
            cblas_##l##trmm(ORDER, side(right), part(upper), op(t), diagonal(unit), m, n, alpha, a, lda, c, ldc);       \
        });                                                                                                             \
    }
ROUTINES(float, S, s)
ROUTINES(double, D, d)

struct Gemm {
    int ta, tb;
    Size m, n, k, lda, ldb, ldc;
};

// Keeps so many bits of the mantissa, rounding to nearest even.
static uint32_t shortened(float x, int kept) {
    uint32_t bits;
    memcpy(&bits, &x, 4);
    const int dropped = 23 - kept;
    return x != x ? 0x7fc00000 : (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped << dropped;
}

static float from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, 4);
    return x;
}

// A matrix of any of the three narrower types.
struct Floats {
    void* first;
    int type;

    float get(Size i) const {
        if (type == F32) return ((float*)first)[i];
        return type == F16 ? f16_to_f32(((uint16_t*)first)[i]) : from_bits(uint32_t(((uint16_t*)first)[i]) << 16);
    }

    void set(Size i, float x) const {
        if (type == F32) ((float*)first)[i] = x;
        else ((uint16_t*)first)[i] = type == F16 ? f32_to_f16(x) : shortened(x, 7) >> 16;
    }

    // Column-major, with so many bits of each mantissa.
    std::vector<float> dense(Size rows, Size cols, Size leading, int transposes, int kept) const {
        std::vector<float> values(rows * cols);
        for (Size i = 0; i < rows * cols; i++) {
            const float x = get(transposes ? i % rows * leading + i / rows : i / rows * leading + i % rows);
            values[i] = kept < 23 ? from_bits(shortened(x, kept)) : x;
        }
        return values;
    }
};

static void gemm_as_floats(Gemm g, float alpha, Floats a, Floats b, float beta, Floats c, int kept) {
    auto sums = c.dense(g.m, g.n, g.ldc, 0, 23);
    cblas_sgemm(ORDER, CblasNoTrans, CblasNoTrans, g.m, g.n, g.k, alpha, a.dense(g.m, g.k, g.lda, g.ta, kept).data(), g.m,
                b.dense(g.k, g.n, g.ldb, g.tb, kept).data(), g.k, beta, sums.data(), g.m);
    for (Size i = 0; i < g.m * g.n; i++) c.set(i / g.m * g.ldc + i % g.m, sums[i]);
}

static Size width(int type) { return type == F64 ? 8 : type == F32 ? 4 : 2; }

// Matrix `i` of a stack, or null if the sizes describe none.
static char* matrix(const void* first, int type, Size i, Size step, Size rows, Size cols, Size leading, int transposes) {
    char* own = (char*)first + i * step * width(type);
    if (transposes) std::swap(rows, cols);
    return is_matrix(own, rows * width(type), cols, leading * width(type)) ? own : nullptr;
}

CALL(cublasGemmStridedBatchedEx_64, int ta, int tb, Size m, Size n, Size k, const void* alpha, const void* a, int type,
     Size lda, Size da, const void* b, int b_type, Size ldb, Size db, const void* beta, void* c, int c_type, Size ldc,
     Size dc, Size count, int compute) {
    LOCKED;
    require(da >= 0 && db >= 0 && dc >= 0, "only forward stacks are emulated");
    require(handle->math_mode == WHOLE_PRECISION_SUMS, "halves must be summed in f32");
    const int architecture = current->architecture;
    if (VERSION >= 13000 ? architecture < 75 : VERSION < 12080 && architecture >= 100) return ARCH_MISMATCH;
    const bool is_half = type == F16 || type == BF16, is_tf32 = type == F32 && compute == COMPUTE_TF32;
    if (type != b_type || (type != c_type && !(is_half && c_type == F32))) return NOT_SUPPORTED;
    if (compute != (type == F64 ? COMPUTE_64F : COMPUTE_32F) && !is_tf32) return NOT_SUPPORTED;
    if (type == BF16 && architecture < 80) return NOT_SUPPORTED;

    const Gemm g = {ta, tb, m, n, k, lda, ldb, ldc};
    const double times = type == F64 ? *(double*)alpha : *(float*)alpha, old = type == F64 ? *(double*)beta : *(float*)beta;
    // Before Ampere, cuBLAS takes a request for TF32 as one for f32.
    const int kept = is_tf32 && architecture >= 80 ? 10 : 23;
    for (Size i = 0; i < count; i++) {
        char *x = matrix(a, type, i, da, m, k, lda, ta), *y = matrix(b, type, i, db, k, n, ldb, tb);
        char* z = matrix(c, c_type, i, dc, m, n, ldc, 0);
        if (!x || !y || !z) return INVALID_VALUE;
        handle->stream->push([=] {
            if (type == F64) cblas_dgemm(ORDER, op(ta), op(tb), m, n, k, times, (double*)x, lda, (double*)y, ldb, old, (double*)z, ldc);
            else if (!is_half && kept == 23) cblas_sgemm(ORDER, op(ta), op(tb), m, n, k, times, (float*)x, lda, (float*)y, ldb, old, (float*)z, ldc);
            else gemm_as_floats(g, times, {x, type}, {y, type}, old, {z, c_type}, kept);
        });
    }
    const char* name = is_tf32 ? "tf32" : type == F16 ? "f16" : type == BF16 ? "bf16" : type == F32 ? "f32" : "f64";
    return record(std::string("launch gemm ") + name), SUCCESS;
}
