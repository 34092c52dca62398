import java.nio.file.Path;
import java.util.List;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.distribution.*;
import org.deeplearning4j.nn.conf.dropout.GaussianDropout;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.objdetect.Yolo2OutputLayer;
import org.deeplearning4j.nn.conf.layers.util.MaskLayer;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.conf.weightnoise.DropConnect;
import org.deeplearning4j.nn.layers.util.IdentityLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.preprocessors.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.schedule.*;
import org.nd4j.shade.jackson.databind.node.ObjectNode;

/** Writes the models of DL4J 1.0.0-M2.1 into the folder given. */
public final class ModelsM21 extends Parts {
    public static void main(String[] args) throws Exception {
        Suite suite = Doubles.suite();
        LayersSinceBeta7.add(suite);
        // These throw; beta6 runs them.
        suite.skip("learned-attention.*|pool1d-padded");
        own(suite);
        suite.sequence("custom-samediff", dense(3, 4), new Gate(4), output(4, 2)).input(2, 3);
        suite.addForms("mlp|lenet|lstm|two-heads");
        suite.write(Path.of(args[0], "M2.1.zip"), true);
        withoutOutputs().write(Path.of(args[0], "formulas-M2.1.zip"), false);
        Examples.write(Path.of(args[0]));
    }

    private static void own(Suite suite) {
        suite.sequence("identity", dense(3, 4), new IdentityLayer("same")).input(2, 3);
        suite.sequence("pool1d-causal", lstm(2, 4), new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.MAX, 3, 2)
                .convolutionMode(ConvolutionMode.Causal).build()).input(3, 2, 8);
        suite.sequence("mixed-layouts", conv1d(2, 4, 3, 1, 0).build(), LayersSinceBeta7.nwcLstm(4, 6)).input(3, 2, 7);
        suite.graph("nhwc-yolo", graph -> graph.addInputs("in").setInputTypes(InputType.convolutional(2, 3, 16, CNN2DFormat.NHWC))
                .addLayer("boxes", new Yolo2OutputLayer.Builder().boundingBoxPriors(ImagesSinceBeta3.priors()).build(), "in")
                .setOutputs("boxes")).input(2, 2, 3, 16);
        suite.graph("nwc-norm", graph -> graph.addInputs("in")
                .addLayer("norm", normOf(4).dataFormat(CNN2DFormat.NHWC).build(), "in").setOutputs("norm")).input(3, 5, 4);
        vertex(suite, "element-wise-broadcast", new ElementWiseVertex(ElementWiseVertex.Op.Product), dense(3, 4), "a", "b")
                .input(2, 1).input(2, 3);
        suite.sequence("keras-reshape", conv(2, 3, 2, 2).build())
                .before(0, new ReshapePreprocessor(new long[] {24}, new long[] {2, 3, 4}, false)).input(2, 24);
        suite.sequence("keras-permute", conv(2, 3, 2, 2).build()).before(0, new PermutePreprocessor(3, 1, 2)).input(2, 3, 4, 2);
        suite.sequence("keras-flatten", lstm(2, 4), dense(20, 3)).before(1, new KerasFlattenRnnPreprocessor(4, 5)).input(3, 2, 5);
        suite.sequence("aliases-2d", as(Convolution2D.class, conv(2, 3, 2, 2).build()),
                as(Pooling2D.class, LayersSince091.pooling(SubsamplingLayer.PoolingType.MAX).build())).input(2, 2, 7, 6);
        suite.sequence("aliases-1d", as(Convolution1D.class, conv1d(2, 4, 3, 1, 0).build()),
                as(Pooling1D.class, new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.MAX, 3, 2).build())).input(3, 2, 9);
        suite.graph("nwc-pool1d", graph -> graph.addInputs("in").setInputTypes(InputType.recurrent(2, 8, RNNFormat.NWC))
                .addLayer("pool", new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.MAX, 3, 2).build(), "in")
                .setOutputs("pool")).input(3, 8, 2);
        suite.sequence("steps-as-images-masked", conv(2, 3, 2, 2).build(), SequencesSinceBeta3.simple(6, 2).build())
                .before(0, new RnnToCnnPreProcessor(2, 3, 2)).before(1, new CnnToRnnPreProcessor(1, 2, 3)).input(3, 12, 5)
                .masked();
        suite.sequence("mask-images", new MaskLayer()).input(2, 3, 4, 5).mask(new int[] {2, 1, 4, 1}, 1, 1, 0, 0, 0, 1, 0, 1);
        vertex(suite, "reshape-masked", new ReshapeVertex('c', new int[] {15, 2}, new int[] {15, 1}), dense(2, 4), "in")
                .input(3, 2, 5).masked();
        suite.add("training-schedules", own -> ready(Doubles.settings().seed(1)
                .updater(new Nesterovs(new StepSchedule(ScheduleType.EPOCH, 0.1, 0.5, 2), 0.8))
                .biasUpdater(new Adam(0.25)).weightDecay(0.125).dropOut(new GaussianDropout(0.2))
                .weightNoise(new DropConnect(0.5))
                .constrainWeights(new MaxNormConstraint(2, 1)).weightInit(new UniformDistribution(-1, 2)).list()
                .layer(output(3, 4)))).input(2, 3);
        for (DataType type : List.of(DataType.FLOAT, DataType.HALF)) {
            suite.add("dtype-" + lower(type), own -> ready(new NeuralNetConfiguration.Builder().seed(1).dataType(type).list()
                    .layer(dense(3, 4)).layer(output(4, 5)))).input(2, 3);
        }
        suite.add("training", own -> {
            NeuralNetConfiguration.ListBuilder list = Doubles.settings().seed(42).updater(new RmsProp(0.15, 0.96, 1e-8)).l1(0.1)
                    .l2(0.2).l2Bias(0.3).dropOut(0.6)
                    .weightInit(new NormalDistribution(0.1, 1.2))
                    .gradientNormalization(GradientNormalization.ClipElementWiseAbsoluteValue).gradientNormalizationThreshold(1.5)
                    .list().layer(lstm(2, 3)).layer(rnnOutput(3, 2));
            list.backpropType(BackpropType.TruncatedBPTT).tBPTTForwardLength(7).tBPTTBackwardLength(4);
            return ready(list);
        }).input(3, 2, 5);
    }

    /** The layer as one of a subclass, which no builder makes. */
    private static Layer as(Class<? extends Layer> alias, Layer layer) {
        ObjectNode json = NeuralNetConfiguration.mapper().valueToTree(layer);
        return NeuralNetConfiguration.mapper().convertValue(json.put("@class", alias.getName()), Layer.class);
    }

    static MultiLayerNetwork ready(NeuralNetConfiguration.ListBuilder list) {
        MultiLayerNetwork network = new MultiLayerNetwork(list.build());
        network.init();
        return network;
    }

    /** What DL4J saves but no release runs. model_formulas.py adds the outputs. */
    private static Suite withoutOutputs() {
        Suite suite = Doubles.suite();
        suite.sequence("simple-rnn-layer-norm", SequencesSinceBeta3.simple(2, 4).hasLayerNorm(true).build()).input(3, 2, 5);
        suite.sequence("rnn-output-no-bias", new RnnOutputLayer.Builder(LossFunction.MCXENT).nIn(2).nOut(4).hasBias(false)
                .activation(Activation.SOFTMAX).build()).input(3, 2, 5);
        suite.sequence("pool-sum", LayersSince091.pooling(SubsamplingLayer.PoolingType.SUM).build()).input(2, 3, 6, 5);
        suite.sequence("norm-volumes", norm(3)).input(2, 3, 2, 4, 5);
        suite.sequence("norm-sequences", norm(4)).input(3, 4, 5);
        return suite;
    }
}
