// Gives each row of f32 a mean of 0 and a variance of 1. In f64 nothing on the way can overflow.

struct Args {
    const f32* x;
    f32* out;
    u64 rows, cols, lanes;
    f64 epsilon;
};

KERNEL {
    const u32 lanes = args.lanes, lane = threadIdx.x % lanes;
    const u64 row = thread_index() / lanes, first = row * args.cols;
    const u64 end = row < args.rows ? first + args.cols : 0;

    f64 sum = 0, squares = 0;
    for (u64 at = first + lane; at < end; at += lanes) sum += args.x[at];
    const f64 mean = merge_group<Sum<f64>>(sum, lanes, 1) / args.cols;

    for (u64 at = first + lane; at < end; at += lanes) squares += op_square(args.x[at] - mean);
    const f64 variance = merge_group<Sum<f64>>(squares, lanes, 1) / args.cols + args.epsilon;
    const f64 scale = variance == 0 ? 0 : 1 / sqrt(variance);

    for (u64 at = first + lane; at < end; at += lanes) args.out[at] = f32((args.x[at] - mean) * scale);
}
