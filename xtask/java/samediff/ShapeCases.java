import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT;
import static org.nd4j.linalg.api.buffer.DataType.LONG;

import java.util.Arrays;
import java.util.List;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.enums.Mode;
import org.nd4j.enums.PadMode;
import org.nd4j.enums.PartitionMode;
import org.nd4j.linalg.api.ops.impl.shape.CreateView;
import org.nd4j.linalg.factory.Nd4j;

/** The methods that make arrays, move elements, or go by indices. */
final class ShapeCases {
    static void register() {
        Cases.add("base", "isNumericTensor rank shape size transpose", d -> d.call(d.of(d.numeric(), d.shape(1, 3))));
        Cases.add("base", "expandDims sizeAt", d -> d.call(d.reals(d.shape(2, 3)), d.integer(-2, 1)));
        Cases.add("base", "squeeze", d -> d.call(d.reals(2, 1, 3), d.pick(1, -2)));
        Cases.add("base", "permute", d -> d.call(d.reals(d.shape(3, 3)), listed(d, d.permutation(3))));
        Cases.add("base", "tile", d -> d.call(d.reals(d.shape(2, 2)), listed(d, d.integer(1, 3), d.integer(1, 3))));
        Cases.add("base", "reverse", d -> d.call(d.reals(d.wide(3, 3)), d.axes(3)));
        Cases.add("base", "reshape", d -> d.call(d.reals(2, 3, 4), d.chance() ? new long[] {-1, 6} : d.longs(4, -1, 2)));
        Cases.add("base", "setShape", d -> {
            SDVariable x = d.reals(2, 3);
            d.expect(x.reshape(3, 2));
            return d.call(x, d.longs(3, 2));
        });
        Cases.add("base", "concat stack", d -> d.call(d.integer(-2, 1), d.several(d.integer(1, 3), d.shape(2, 3))));
        Cases.add("base", "flatten", d -> d.call(new SDVariable[] {d.reals(d.shape(1, 3)), d.reals(d.shape(1, 3))}, d.pick("c", "f")));
        Cases.add("base", "unstack", d -> d.call(d.reals(2, 3, 3), d.pick(1, -1), 3));
        Cases.add("base", "split", d -> d.call(d.reals(2, 6, 6), d.integer(1, 3), d.pick(1, -1)));
        Cases.add("base", "splitV", d -> d.call(d.reals(2, 6, 6), d.ints(1, 3, 2), 3, d.pick(1, -1)));
        Cases.add("base", "slice", d -> {
            int[] begin = {d.integer(0, 1), d.integer(0, 2)}, size = {d.pick(1, -1), d.integer(1, 2)};
            return d.chance() ? d.call(d.reals(3, 4), begin, size) : d.call(d.reals(3, 4), d.ints(begin), d.ints(size));
        });
        Cases.add("base", "stridedSlice", d -> {
            long[] begin = {d.integer(0, 1), d.integer(0, 2)}, end = {d.integer(2, 4), d.integer(3, 5)}, steps = {1, d.integer(1, 2)};
            Object[] lists = d.chance() ? new Object[] {begin, end, steps} : new Object[] {d.longs(begin), d.longs(end), d.longs(steps)};
            return d.call(d.reals(4, 5), lists[0], lists[1], lists[2], d.pick(0, 2), d.integer(0, 3), 0, 0, d.integer(0, 1));
        });
        Cases.add("base", "createView", d -> {
            SDVariable x = d.reals(3, 4, 2);
            d.expect(d.sd.squeeze(d.sd.stridedSlice(x, new long[] {1, 0, 0}, new long[] {2, 3, 2}, 1, 2, 1), 0));
            return d.call(x, new SDVariable[] {CreateView.createPoint(d.sd, 1), CreateView.createInterval(d.sd, 0, 3, 2, 0), CreateView.createAll(d.sd)});
        });
        Cases.add("nn", "pad", d -> d.call(d.reals(3, 4), widths(d), d.pick(PadMode.values()), d.number(-2, 2)));
        Cases.add("image", "pad", d -> d.call(d.reals(3, 4), widths(d), d.pick(Mode.values()), d.number(-2, 2)));
        Cases.add("math", "meshgrid", d -> d.call(new SDVariable[] {d.reals(2), d.reals(3), d.reals(4)}, d.chance()));

        Cases.add("base", "create", d -> d.call(d.longs(d.shape(1, 3)), d.numeric(), d.pick("c", "f"), true));
        Cases.add("base", "fill", d -> d.call(d.longs(d.shape(1, 3)), d.numeric(), (double) d.integer(-3, 3)));
        Cases.add("base", "minMax", d -> d.call(d.pick(d.real, INT).toInt(), d.integer(0, 1)));
        Cases.add("base", "range", d -> d.chance() ? d.call(1.0, 9.0, (double) d.integer(1, 3), d.numeric())
                : d.call(d.between(d.real, 0, 2), d.between(d.real, 3, 5), d.between(d.real, 1, 2), d.real));
        Cases.add("base", "linspace", d -> d.chance() ? d.call(d.real, d.number(-2, 0), d.number(1, 3), (long) d.integer(2, 6))
                : d.call(d.reals(), d.reals(), d.between(LONG, 2, 6), d.real));
        Cases.add("math", "eye", d -> {
            int rows = d.integer(1, 4), columns = d.integer(1, 4);
            int[] next = {0};
            SDVariable eye = d.sd.constant(Draw.array(FLOAT, new long[] {rows, columns}, () -> next[0] / columns == next[0]++ % columns ? 1 : 0));
            if (d.chance()) return d.call(rows, columns);
            boolean isStacked = d.chance();
            SDVariable made = (SDVariable) (isStacked ? d.call(rows, columns, d.numeric(), new int[] {2}) : d.call(d.sd.constant(rows), d.sd.constant(columns)));
            d.expect((isStacked ? d.sd.stack(0, eye, eye) : eye).castTo(made.dataType()));
            return made;
        });

        Cases.add("base", "gather", d -> d.call(d.reals(3, 3, 3), d.chance() ? new int[] {2, 0} : indices(d, 3, d.shape(0, 2)), d.integer(-1, 2)));
        Cases.add("base", "gatherNd", d -> d.call(d.reals(3, 3, 3), indices(d, 3, Draw.join(d.wide(1, 2), d.integer(1, 3)))));
        Cases.add("math", "embeddingLookup", d -> d.call(d.reals(5, 3), indices(d, 5, d.wide(1, 1)), d.pick(PartitionMode.values())));
        Cases.add("base", "oneHot", d -> d.chance() ? d.call(indices(d, 3, d.shape(1, 2)), 3)
                : d.call(indices(d, 4, d.shape(1, 2)), 3, d.integer(-1, 1), 2.5, -1.0, d.real));
        Cases.add("base", "invertPermutation", d -> d.call(d.given(Nd4j.createFromArray(d.permutation(5)))));
        Cases.add("base", "reverseSequence", d -> d.chance() ? d.call(d.reals(3, 4), indices(d, 5, 3)) : d.call(d.reals(4, 2, 3), indices(d, 5, 3), 0, 2));
        Cases.add("base", "sequenceMask", d -> {
            // M2.1 is wrong if a length that is an input is just that of the longest sequence.
            SDVariable lengths = d.between(INT, 1, 4, d.shape(1, 2));
            return d.chance() ? d.call(lengths, d.numeric()) : d.call(lengths, d.chance() ? (Object) 5 : d.between(INT, 5, 6), d.numeric());
        });
        Cases.add("base", "scatterAdd scatterDiv scatterMax scatterMin scatterMul scatterSub scatterUpdate", d -> {
            long[] rest = d.wide(0, 2);
            SDVariable x = d.reals(Draw.join(new long[] {5}, rest)), updates = d.reals(Draw.join(new long[] {3}, rest));
            SDVariable at = d.ints(Arrays.copyOf(d.permutation(5), 3));
            if (d.is("scatterUpdate")) d.expect(d.sd.scatterAdd(d.sd.scatterMul(x, at, updates.mul(0)), at, updates));
            return d.call(x, at, updates);
        });
        // M2.1 forgets a first segment of one number.
        Cases.add("base", "segmentMax segmentMean segmentMin segmentProd segmentSum",
                d -> d.call(d.reals(Draw.join(new long[] {5}, d.wide(0, 2))), d.given(Nd4j.createFromArray(0, 0, d.integer(0, 1), 2, d.integer(2, 4)))));
        Cases.add("base", "unsortedSegmentMax unsortedSegmentMean unsortedSegmentMin unsortedSegmentProd unsortedSegmentSqrtN unsortedSegmentSum",
                d -> d.call(d.reals(Draw.join(new long[] {5}, d.wide(0, 2))), indices(d, 3, 5), d.chance() || d.is("unsortedSegmentSqrtN") ? (Object) 3 : d.between(INT, 3, 4)));
        Cases.add("base", "dynamicPartition", d -> d.call(d.reals(Draw.join(new long[] {5}, d.wide(0, 1))), d.ints(d.permutation(5)).gt(1).castTo(INT), 2));
        Cases.add("base", "dynamicStitch", d -> {
            int[] order = d.permutation(4);
            return d.call(new SDVariable[] {d.ints(order[0], order[1]), d.ints(order[2], order[3])}, d.several(2, Draw.join(new long[] {2}, d.wide(0, 1))));
        });
        Cases.add("base", "sparseToDense", d -> {
            SDVariable at = d.sd.constant(Nd4j.createFromArray(new long[][] {{0, 1}, {1, 2}})), values = d.reals(2);
            boolean hasDefault = d.chance();
            SDVariable flat = d.sd.concat(0, values, d.sd.constant(Nd4j.scalar(d.real, hasDefault ? 7 : 0).reshape(1)));
            d.expect(d.sd.gather(flat, new int[] {2, 0, 2, 2, 2, 1}, 0).reshape(2, 3));
            return hasDefault ? d.call(at, d.longs(2, 3), values, d.sd.constant(Nd4j.scalar(d.real, 7))) : d.call(at, d.longs(2, 3), values);
        });
        Cases.add("math", "listDiff", d -> d.call(d.given(Nd4j.createFromArray(d.permutation(6))), d.between(INT, 0, 6, 3)));
        Cases.add("math", "confusionMatrix", d -> {
            SDVariable labels = indices(d, 3, 6), guesses = indices(d, 3, 6);
            return switch (d.integer(0, 3)) {
                case 0 -> d.call(labels, guesses, d.numeric());
                case 1 -> d.call(labels, guesses, 4);
                case 2 -> d.call(labels, guesses, d.between(INT, 1, 5, 6));
                default -> d.call(labels, guesses, d.between(INT, 1, 5, 6), 4);
            };
        });
        Cases.add("nn", "topK", d -> {
            SDVariable x = d.distinct(Draw.join(d.shape(0, 2), 4));
            int k = d.integer(1, 3);
            d.expect(Family.raw(d.sd, "top_k", List.of(x), List.of(d.real, INT), true, k));
            return d.call(x, (double) k, true);
        });
    }

    private static Object listed(Draw d, int... values) {
        return d.chance() ? values : d.ints(values);
    }

    private static SDVariable widths(Draw d) {
        return d.sd.constant(Draw.array(INT, new long[] {2, 2}, () -> d.integer(0, 2)));
    }

    private static SDVariable indices(Draw d, int count, long... shape) {
        return d.between(d.whole(), 0, count - 1, shape);
    }
}
