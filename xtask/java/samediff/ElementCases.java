import static org.nd4j.linalg.api.buffer.DataType.BOOL;

import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.indexing.conditions.Conditions;

/** The methods that work element by element, and control flow. */
final class ElementCases {
    static void register() {
        Cases.add("math", "abs cube neg sign square", d -> d.call(d.of(d.numeric(), d.shape(0, 3))));
        Cases.add("math", "asinh atan ceil cos cosh erf erfc exp expm1 floor rationalTanh reciprocal", ElementCases::real);
        Cases.add("math", "rectifiedTanh round sin sinh tanh", ElementCases::real);
        Cases.add("math", "acos asin atanh tan", d -> d.call(d.small(d.shape(0, 3))));
        Cases.add("math", "acosh log1p rsqrt sqrt", d -> d.call(d.between(d.real, 1, 9, d.shape(0, 3))));
        Cases.add("math", "log", d -> {
            SDVariable x = d.between(d.real, 0, 9, d.shape(0, 3));
            return d.chance() ? d.call(x) : d.call(x, d.number(2, 9));
        });
        Cases.add("math", "isFinite isInfinite isNaN", d -> d.call(odd(d, d.shape(1, 3))));
        Cases.add("nn", "elu gelu hardSigmoid hardTanh hardTanhDerivative logSigmoid preciseGelu selu", ElementCases::real);
        Cases.add("nn", "sigmoid softplus softsign softsignDerivative swish tanh", ElementCases::real);
        Cases.add("nn", "leakyRelu leakyReluDerivative relu relu6", ElementCases::withNumber);
        Cases.add("nn", "sigmoidDerivative", d -> d.call((Object[]) d.several(2, d.shape(1, 3))));
        Cases.add("nn", "dropout dropoutInverted", d -> {
            SDVariable x = d.reals(d.shape(1, 3));
            SDVariable dropped = (SDVariable) d.call(x, d.number(0, 1));
            d.expect(x.castTo(dropped.dataType()));
            return dropped.rename("dropped");
        });
        Cases.add("math", "step", ElementCases::withNumber);
        Cases.add("base", "scalarFloorMod scalarMax scalarMin scalarSet", ElementCases::withNumber);
        Cases.add("base", "identity zerosLike", d -> d.call(d.of(d.numeric(), d.shape(1, 3))));
        Cases.add("base", "onesLike", d -> d.chance() ? real(d) : d.call(d.reals(d.shape(1, 3)), d.numeric()));
        Cases.add("base", "castTo", d -> d.call(d.of(d.pick(d.numeric(), BOOL), d.shape(0, 3)), d.pick(d.numeric(), BOOL, DataType.HALF)));
        Cases.add("base", "clipByValue", ElementCases::clip);
        Cases.add("math", "clipByValue", ElementCases::clip);

        Cases.add("math", "add div floorMod mul pow rdiv rsub sub", d -> d.chance() ? binary(d) : withNumber(d));
        Cases.add("math", "atan2 floorDiv max min mod squaredDifference", ElementCases::binary);
        Cases.add("base", "eq gt gte lt lte neq", d -> d.chance() ? binary(d) : d.call(d.of(d.numeric(), d.shape(1, 3)), 1.0));
        Cases.add("base", "assign", d -> {
            SDVariable[] both = d.several(2, d.shape(1, 3));
            d.expect(d.sd.identity(both[1]));
            return d.call((Object[]) both);
        });
        Cases.add("math", "and or xor", d -> {
            long[] shape = d.shape(1, 3);
            return d.call(d.of(BOOL, shape), d.of(BOOL, shape));
        });
        Cases.add("math", "mergeAdd mergeAvg mergeMax", d -> d.call((Object) d.several(d.integer(1, 4), d.shape(1, 3))));
        Cases.add("math", "mergeMaxIndex", d -> d.call(d.several(d.integer(1, 4), d.shape(1, 3)), d.whole()));
        Cases.add("math", "bitShift bitShiftRight bitShiftRotl bitShiftRotr", ElementCases::bits);
        Cases.add("bitwise", "and bitRotl bitRotr bitShift bitShiftRight bitsHammingDistance leftShift", ElementCases::bits);
        Cases.add("bitwise", "leftShiftCyclic or rightShift rightShiftCyclic xor", ElementCases::bits);

        Cases.add("base", "matchCondition", d -> d.call(odd(d, d.shape(1, 3)), condition(d)));
        Cases.add("base", "replaceWhere", d -> {
            long[] shape = d.shape(1, 3);
            return d.call(d.reals(shape), d.chance() ? d.reals(shape) : (Object) 7.0, condition(d));
        });
        Cases.add("base", "where", d -> {
            long[] shape = d.wide(1, 3);
            SDVariable is = d.of(BOOL, shape);
            // An empty result of M2.1 lacks its second axis, so one element is always true.
            return d.chance() ? d.call(d.sd.math.or(is, d.sd.math.isMax(d.distinct(shape)))) : d.call(d.reals(shape), d.reals(shape), is);
        });
        Cases.add("base", "merge switchOp", ElementCases::flow);
    }

    private static Object real(Draw d) throws Exception {
        return d.call(d.reals(d.shape(0, 3)));
    }

    private static Object withNumber(Draw d) throws Exception {
        return d.call(d.between(d.real, d.is("pow") ? 0 : -8, 8, d.shape(0, 3)), d.number(-2, 2));
    }

    private static Object clip(Draw d) throws Exception {
        SDVariable x = d.reals(d.shape(1, 3));
        boolean isFed = d.method.startsWith("base") && d.chance();
        return isFed ? d.call(x, d.between(d.real, -2, 0), d.between(d.real, 0, 2)) : d.call(x, d.number(-2, 0), d.number(0, 2));
    }

    private static Object binary(Draw d) throws Exception {
        long[] shape = d.shape(1, 3);
        // M2.1 rounds the quotient of integers toward zero in `floorDiv`, which is wrong below 0.
        DataType dtype = d.is("atan2 pow") ? d.real : d.numeric();
        int low = d.is("pow") || d.is("floorDiv") && !dtype.isFPType() ? 1 : -9;
        SDVariable x = d.between(dtype, d.is("rdiv") ? 1 : low, 9, shape);
        return d.call(x, d.between(dtype, d.is("div floorDiv floorMod mod") && !dtype.isFPType() ? 1 : -3, 3, d.partOf(shape)));
    }

    /** M2.1 rotates and counts the bits of a negative number wrongly. */
    private static Object bits(Draw d) throws Exception {
        long[] shape = d.shape(1, 3);
        DataType dtype = d.pick(DataType.INT, DataType.LONG, DataType.UINT32);
        boolean takesSigns = dtype.isSigned() && !d.method.matches(".*(Rot|Cyclic|Hamming).*");
        return d.call(d.between(dtype, takesSigns ? -999 : 0, 999, shape), d.between(dtype, 1, 30, shape));
    }

    static SDVariable odd(Draw d, long[] shape) {
        return d.given(Draw.array(d.real, shape, () -> d.pick(0.0, 1.0, -1.0, 2.5, -2.5, Double.NaN, Double.NEGATIVE_INFINITY)));
    }

    static Condition condition(Draw d) {
        return Conditions.fromInt(d.integer(0, 15), d.pick(0.0, 1.0, 2.5));
    }

    /** `ifCond` and `whileLoop` are made of these two. */
    private static Object flow(Draw d) {
        SDVariable x = d.reals(d.shape(1, 2)), step = d.between(d.real, 1, 3);
        if (d.is("switchOp")) return d.sd.ifCond(sd -> x.sum().gt(0), sd -> x.mul(step), sd -> sd.math.tanh(x));
        SDVariable[] start = {d.sd.constant(Nd4j.scalar(d.real, 0)), x};
        return d.sd.whileLoop(start, (sd, it) -> it[0].lt(5), (sd, it) -> new SDVariable[] {it[0].add(step), it[1].mul(it[0].add(1))});
    }
}
