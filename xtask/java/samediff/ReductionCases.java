import static org.nd4j.linalg.api.buffer.DataType.BOOL;

import java.util.Arrays;
import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Reductions, statistics, losses and linear algebra. */
final class ReductionCases {
    static void register() {
        Cases.add("base", "max mean min norm1 norm2 normmax prod squaredNorm sum", ReductionCases::reduce);
        Cases.add("math", "asum countNonZero countZero entropy logEntropy mean norm1 norm2 normMax prod", ReductionCases::reduce);
        Cases.add("math", "reduceAMax reduceAmean reduceAmin reduceMax reduceMin shannonEntropy squaredNorm sum", ReductionCases::reduce);
        Cases.add("base", "all any", along((d, shape, axes) -> d.call(d.of(BOOL, shape), axes)));
        Cases.add("base", "argmax argmin", along((d, shape, axes) -> d.call(d.distinct(shape), d.chance(), axes)));
        Cases.add("math", "iamax iamin", along((d, shape, axes) -> d.call(d.distinct(shape), d.chance(), axes)));
        Cases.add("base", "standardDeviation variance", along((d, shape, axes) -> d.call(d.reals(shape), d.chance(), d.chance(), axes)));
        Cases.add("base", "dot", along((d, shape, axes) -> d.call(d.reals(shape), d.reals(shape), axes)));
        Cases.add("math", "cosineDistance cosineSimilarity euclideanDistance hammingDistance jaccardDistance manhattanDistance",
                along((d, shape, axes) -> d.call(d.between(d.real, 0, 1, shape), d.between(d.real, 0, 1, shape), d.chance(), false, axes)));
        Cases.add("math", "logSumExp standardize", along((d, shape, axes) -> d.call(d.distinct(shape), axes)));
        Cases.add("math", "moments", along((d, shape, axes) -> d.call(d.reals(shape), axes, d.chance())));
        Cases.add("math", "clipByAvgNorm clipByNorm", along((d, shape, axes) -> d.call(d.reals(shape), d.number(0, 3), axes)));
        Cases.add("base", "clipByNorm", d -> d.call(d.reals(d.shape(1, 3)), d.number(0, 9)));
        Cases.add("base", "cumprod cumsum", along((d, shape, axes) -> d.call(d.small(shape), d.chance(), d.chance(), axes)));
        Cases.add("base", "matchConditionCount",
                along((d, shape, axes) -> d.call(ElementCases.odd(d, shape), ElementCases.condition(d), d.chance(), axes)));
        Cases.add("math", "firstIndex lastIndex",
                along((d, shape, axes) -> d.call(d.reals(shape), ElementCases.condition(d), d.chance(), axes)));
        Cases.add("math", "isMax", d -> d.call(d.distinct(d.shape(1, 3))));
        Cases.add("math", "isNonDecreasing isStrictlyIncreasing zeroFraction", d -> d.call(d.between(d.whole(), 0, 1, d.wide(1, 1)).castTo(d.real)));
        Cases.add("math", "normalizeMoments", d -> d.call(d.between(d.real, 1, 9), d.reals(3), d.between(d.real, 0, 9, 3), d.pick(0.0, 1.5)));

        Cases.add("loss", "absoluteDifference hingeLoss meanPairwiseSquaredError meanSquaredError", d -> loss(d));
        Cases.add("loss", "huberLoss logLoss sigmoidCrossEntropy softmaxCrossEntropy", d -> loss(d, d.number(0, 1)));
        Cases.add("loss", "logPoisson", d -> loss(d, d.chance()));
        Cases.add("loss", "cosineDistance", d -> loss(d, 1));
        Cases.add("loss", "l2Loss", d -> d.call(d.reals(d.shape(1, 3))));
        Cases.add("loss", "sparseSoftmaxCrossEntropy", d -> {
            long[] shape = d.wide(1, 2);
            return d.call(d.reals(Draw.join(shape, 3)), d.between(d.whole(), 0, 2, shape));
        });

        Cases.add("base", "mmul", ReductionCases::product);
        Cases.add("linalg", "mmul", ReductionCases::product);
        Cases.add("linalg", "matmul", d -> d.call(d.reals(d.integer(1, 4), 3), d.reals(3, d.integer(1, 4))));
        Cases.add("base", "batchMmul", d -> {
            SDVariable[] a = d.several(2, 3, 3), b = d.several(2, 3, 3);
            boolean ofA = d.chance(), ofB = d.chance();
            d.expect(d.sd.mmul(a[0], b[0], ofA, ofB, false), d.sd.mmul(a[1], b[1], ofA, ofB, false));
            return d.call(a, b, ofA, ofB);
        });
        // M2.1 saves only the first axis of each list.
        Cases.add("base", "tensorMmul", d -> d.call(d.reals(2, 3, 4), d.reals(4, 5, 3), new int[] {2}, new int[] {0}));
        for (String namespace : new String[] {"math", "linalg"}) {
            Cases.add(namespace, "matrixDeterminant matrixInverse", d -> d.call(square(d, d.shape(0, 2), d.integer(1, 4))));
            Cases.add(namespace, "cross", d -> d.call((Object[]) d.several(2, Draw.join(d.shape(0, 2), 3))));
            Cases.add(namespace, "diag", d -> d.call(d.reals(d.wide(1, 2))));
            Cases.add(namespace, namespace.equals("math") ? "diagPart" : "diag_part", d -> {
                long[] half = d.wide(1, 2);
                return d.call(d.reals(Draw.join(half, half)));
            });
        }
        Cases.add("linalg", "cholesky logdet lu", d -> d.call(square(d, d.shape(d.is("logdet") ? 1 : 0, 1), d.integer(2, 4))));
        Cases.add("linalg", "solve triangularSolve lstsq", d -> {
            long[] batch = d.shape(0, 1);
            SDVariable a = square(d, batch, 3), b = d.reals(Draw.join(batch, 3, d.integer(1, 3)));
            if (d.is("lstsq")) return d.call(a, b, d.pick(0.0, 0.5), true);
            // M2.1's triangular solver writes out of bounds for an adjoint.
            return d.is("solve") ? d.call(a, b, d.chance()) : d.call(a, b, d.chance(), false);
        });
        // The signs of the factors are a method's own choice, so these cases look at what does not depend on them.
        Cases.add("linalg", "qr", d -> {
            SDVariable[] factors = (SDVariable[]) d.call(d.reals(d.integer(3, 5), 3), d.chance());
            return new SDVariable[] {factors[0].mmul(factors[1]), d.sd.math.abs(factors[1])};
        });
        Cases.add("linalg", "svd", d -> d.call(d.reals(d.wide(2, 3)), d.chance(), false));
        Cases.add("math", "trace", d -> d.call(d.reals(d.wide(2, 3))));
        Cases.add("math", "setDiag", d -> {
            long[] batch = d.shape(0, 1);
            return d.call(d.reals(Draw.join(batch, 3, d.integer(3, 4))), d.reals(Draw.join(batch, 3)));
        });
        Cases.add("linalg", "matrixBandPart", d -> d.call(d.reals(Draw.join(d.shape(0, 1), 3, 4)), d.integer(-1, 2), d.integer(-1, 2)));
        Cases.add("linalg", "triu", d -> d.call(d.reals(d.wide(2, 3)), d.integer(-1, 2)));
        Cases.add("linalg", "tri", d -> d.call(d.real, d.integer(2, 4), d.integer(2, 4), d.integer(-1, 2)));
    }

    private interface Along {
        Object build(Draw d, long[] shape, int[] axes) throws Exception;
    }

    private static Cases.Generator along(Along build) {
        return d -> {
            long[] shape = d.wide(1, 3);
            return build.build(d, shape, d.axes(shape.length));
        };
    }

    private static Object reduce(Draw d) throws Exception {
        long[] shape = d.wide(1, 3);
        int[] axes = d.integer(0, 3) == 0 ? new int[0] : d.axes(shape.length);
        boolean takesIntegers = d.is("max min sum mean asum countNonZero countZero reduceMax reduceMin");
        SDVariable x = d.method.contains("ntropy") ? d.between(d.real, 0, 1, shape) : d.of(takesIntegers ? d.numeric() : d.real, shape);
        boolean takesInput = d.is("mean prod") || d.method.matches("math.(norm.*|reduce.*|s[hqu].*)");
        if (takesInput && axes.length > 0 && d.chance()) return d.call(x, d.ints(axes), d.chance());
        return d.call(x, axes.length > 0 && d.chance(), axes);
    }

    private static Object loss(Draw d, Object... more) throws Exception {
        long[] shape = d.wide(2, 2), rows = {shape[0], 1};
        boolean isByRow = d.is("cosineDistance softmaxCrossEntropy meanPairwiseSquaredError");
        long[] weighted = d.chance() ? new long[0] : d.is("softmaxCrossEntropy") && d.chance() ? new long[] {shape[0]} : isByRow || d.chance() ? rows : shape;
        SDVariable weights = d.given(Draw.array(d.real, weighted, () -> d.pick(0.0, 0.5, 2.0)));
        SDVariable labels = d.is("hingeLoss") ? d.between(d.whole(), 0, 1, shape).castTo(d.real) : d.between(d.real, d.is("logPoisson") ? 2 : 0, d.is("logPoisson") ? 4 : 1, shape);
        Object[] first = {labels, d.is("logLoss") ? d.between(d.real, 0, 1, shape) : d.reals(shape), weights, d.pick(LossReduce.values())};
        Object[] all = Arrays.copyOf(first, 4 + more.length);
        System.arraycopy(more, 0, all, 4, more.length);
        return d.call(all);
    }

    private static Object product(Draw d) throws Exception {
        long[] batch = d.shape(0, 1), sizes = d.shape(3, 3);
        boolean ofA = d.chance(), ofB = d.chance();
        SDVariable a = d.reals(Draw.join(batch, sizes[ofA ? 1 : 0], sizes[ofA ? 0 : 1]));
        return d.call(a, d.reals(Draw.join(batch, sizes[ofB ? 2 : 1], sizes[ofB ? 1 : 2])), ofA, ofB, d.chance());
    }

    /** Far from singular. Those for a Cholesky factor are symmetric too. */
    private static SDVariable square(Draw d, long[] batch, int size) {
        long[] shape = Draw.join(batch, size, size);
        INDArray a = Draw.array(d.real, shape, () -> d.number(-1, 1) / 4);
        if (d.is("cholesky logdet")) a = a.add(a.swapAxes(batch.length, batch.length + 1));
        return d.given(a.add(Nd4j.eye(size).castTo(d.real).mul(d.is("lu") ? 0.3 : 2.5)).dup('c'));
    }
}
