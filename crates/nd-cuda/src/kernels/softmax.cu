// The softmax of each row. A group of threads reads the row three times from the cache. Given: T.

struct Args {
    const T* x;
    T* out;
    u64 rows, cols, lanes;
};

KERNEL {
    const u32 lanes = args.lanes, lane = threadIdx.x % lanes;
    const u64 row = thread_index() / lanes, first = row * args.cols;
    const u64 end = row < args.rows ? first + args.cols : 0;

    T max = Max<T>::none();
    for (u64 at = first + lane; at < end; at += lanes) max = op_maximum(max, args.x[at]);
    max = merge_group<Max<T>>(max, lanes, 1);

    f64 sum = 0;
    for (u64 at = first + lane; at < end; at += lanes) sum += op_exp_of_nonpositive(args.x[at] - max);
    const T scale = T(1 / merge_group<Sum<f64>>(sum, lanes, 1));

    for (u64 at = first + lane; at < end; at += lanes) args.out[at] = op_exp_of_nonpositive(args.x[at] - max) * scale;
}
