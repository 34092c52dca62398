import java.util.Collections;
import java.util.List;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMActivations;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMConfiguration;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMDataFormat;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMDirectionMode;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMLayerConfig;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.weights.GRUWeights;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.weights.LSTMLayerWeights;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.weights.LSTMWeights;

/** Dense, normalizing, attending and recurrent layers. A batch has 2 examples, and a sequence 5 steps. */
final class LayerCases {
    static void register() {
        Cases.add("nn", "linear reluLayer", d -> d.call(d.reals(d.integer(1, 3), 3), d.reals(3, 4), d.reals(4)));
        Cases.add("nn", "biasAdd", d -> d.call(d.reals(2, 3, 2, 3), d.reals(3), d.chance()));
        Cases.add("nn", "softmax logSoftmax", d -> d.chance() ? d.call(d.reals(d.wide(1, 3))) : d.call(d.reals(d.wide(2, 3)), d.integer(0, 1)));
        Cases.add("nn", "softmaxDerivative", d -> d.call(d.reals(2, 3, 4), d.reals(2, 3, 4), d.integer(-1, 2)));
        Cases.add("nn", "cReLU", d -> d.call(d.reals(d.shape(1, 3))));
        Cases.add("nn", "prelu", d -> d.chance() ? d.call(d.reals(2, 3, 4), d.small(3), new int[] {2}) : d.call(d.reals(2, 3, 4), d.small(1, 4), new int[] {1}));
        Cases.add("nn", "batchNorm", d -> {
            int[] axes = d.pick(new int[] {1}, new int[] {2}, new int[] {1, 2});
            long[] shape = axes.length == 1 ? new long[] {3} : new long[] {1, 3, 3};
            return d.call(d.reals(2, 3, 3), d.small(shape), d.between(d.real, 0, 2, shape), d.small(shape), d.small(shape), 0.125, axes);
        });
        Cases.add("nn", "layerNorm", d -> {
            SDVariable x = d.distinct(d.pick(new long[] {2, 3}, new long[] {2, 3, 2, 3}));
            int[] axes = x.getShape().length == 2 ? new int[] {1} : d.pick(new int[] {1, 2, 3}, new int[] {3}, new int[] {1});
            return d.chance() ? d.call(x, d.small(3), d.chance(), axes) : d.call(x, d.small(3), d.small(3), d.chance(), axes);
        });
        Cases.add("nn", "dotProductAttention", d -> {
            long[] batch = d.pick(new long[] {2}, new long[] {2, 2});
            return d.call(d.small(Draw.join(batch, 3, 4)), d.small(Draw.join(batch, 3, 5)), d.small(Draw.join(batch, 2, 5)), mask(d), d.chance());
        });
        Cases.add("nn", "multiHeadDotProductAttention", d -> d.call(d.small(2, 3, 4), d.small(2, 3, 5), d.small(2, 4, 5),
                d.small(2, 3, 3), d.small(2, 3, 3), d.small(2, 2, 4), d.small(4, 3), mask(d), d.chance()));

        Cases.add("rnn", "gru", d -> d.call(d.small(5, 2, 3), d.small(2, 4), d.small(3, 12), d.small(4, 12), d.small(12)));
        Cases.add("rnn", "gruCell", d -> d.call(d.small(2, 3), d.small(2, 4),
                GRUWeights.builder().ruWeight(d.small(7, 8)).cWeight(d.small(7, 4)).ruBias(d.small(8)).cBias(d.small(4)).build()));
        Cases.add("rnn", "lstmCell lstmblock", LayerCases::block);
        Cases.add("rnn", "lstmLayer", LayerCases::lstm);
    }

    /** Each example keeps its first step. */
    private static SDVariable mask(Draw d) {
        int[] at = {0};
        return d.chance() ? null : d.given(Draw.array(d.real, new long[] {2, 5}, () -> at[0]++ % 5 == 0 ? 1 : d.integer(0, 1)));
    }

    private static Object block(Draw d) throws Exception {
        LSTMWeights weights = LSTMWeights.builder().weights(d.small(7, 16)).bias(d.small(16))
                .inputPeepholeWeights(d.small(4)).forgetPeepholeWeights(d.small(4)).outputPeepholeWeights(d.small(4)).build();
        LSTMConfiguration config = LSTMConfiguration.builder().peepHole(d.chance()).forgetBias(d.pick(0.0, 1.0))
                .clippingCellValue(d.pick(0.0, 0.5)).dataFormat(org.nd4j.linalg.api.ops.impl.layers.recurrent.config.RnnDataFormat.TNS).build();
        if (d.is("lstmCell")) return d.call(d.small(2, 3), d.small(2, 4), d.small(2, 4), weights, config);
        // The method swaps its first two inputs, and then throws. This is the op as TensorFlow's importer makes it.
        List<SDVariable> inputs = List.of(weights.argsWithInputs(d.sd.constant(5L), d.small(5, 2, 3), d.small(2, 4), d.small(2, 4)));
        Number[] arguments = {config.isPeepHole() ? 1 : 0, 0, config.getForgetBias(), config.getClippingCellValue()};
        return Family.raw(d.sd, "lstmBlock", inputs, Collections.nCopies(7, d.real), false, arguments);
    }

    private static Object lstm(Draw d) throws Exception {
        LSTMDirectionMode direction = d.pick(LSTMDirectionMode.values());
        LSTMDataFormat format = direction == LSTMDirectionMode.BIDIR_EXTRA_DIM ? LSTMDataFormat.T2NS
                : d.pick(LSTMDataFormat.TNS, LSTMDataFormat.NTS, LSTMDataFormat.NST);
        long[] both = direction.name().startsWith("BIDIR") ? new long[] {2} : new long[0];
        LSTMActivations[] functions = {LSTMActivations.TANH, LSTMActivations.TANH, LSTMActivations.RELU, LSTMActivations.SOFTSIGN, LSTMActivations.SOFTPLUS};
        LSTMLayerConfig config = LSTMLayerConfig.builder().lstmdataformat(format).directionMode(direction)
                .gateAct(d.pick(LSTMActivations.SIGMOID, LSTMActivations.HARD_SIGMOID)).cellAct(d.pick(functions)).outAct(d.pick(functions))
                .retFullSequence(true).retLastH(d.chance()).retLastC(d.chance()).cellClip(d.pick(0.0, 0.5)).build();
        LSTMLayerWeights weights = LSTMLayerWeights.builder().weights(d.small(Draw.join(both, 3, 16))).rWeights(d.small(Draw.join(both, 4, 16)))
                .bias(d.chance() ? null : d.small(Draw.join(both, 16))).peepholeWeights(d.chance() ? null : d.small(Draw.join(both, 12))).build();
        SDVariable x = d.small(switch (format) {
            case NTS -> new long[] {2, 5, 3};
            case NST -> new long[] {2, 3, 5};
            default -> new long[] {5, 2, 3};
        });
        if (d.integer(0, 2) == 0) return d.call(x, weights, config);
        SDVariable lengths = d.chance() ? null : d.between(DataType.INT, 1, 5, 2);
        return d.call(x, d.small(Draw.join(both, 2, 4)), d.small(Draw.join(both, 2, 4)), lengths, weights, config);
    }
}
