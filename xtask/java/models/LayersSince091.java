import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.variational.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.modelimport.keras.preprocessors.TensorFlowCnnToFeedForwardPreProcessor;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMSE;

/** The layers and preprocessors that every release from 0.9.1 on has. */
final class LayersSince091 extends Parts {
    static void add(Suite suite) {
        rows(suite);
        images(suite);
        sequences(suite);
        preprocessors(suite);
    }

    private static void rows(Suite suite) {
        suite.graph("activations", graph -> {
            graph.addInputs("in");
            for (Activation each : Activation.values()) graph.addLayer(lower(each), dense(3, 4, each.getActivationFunction()),
                    "in");
            graph.setOutputs(Arrays.stream(Activation.values()).map(Parts::lower).toArray(String[]::new));
        }).inputUpTo(8, 12, 3);
        suite.sequence("leaky-relu-slope", dense(3, 4, new ActivationLReLU(0.3))).input(5, 3);
        suite.sequence("elu-alpha", dense(3, 4, new ActivationELU(0.4))).input(5, 3);
        suite.sequence("rrelu-bounds", dense(3, 4, new ActivationRReLU(0.1, 0.6))).input(5, 3);
        suite.sequence("mlp", dense(3, 5), dense(5, 4, new ActivationReLU()), output(4, 2)).input(6, 3).everyLayer();
        suite.sequence("mlp-masked", dense(3, 4), output(4, 2)).input(3, 3).mask(new int[] {3, 1}, 1, 0, 0.5);
        suite.sequence("loss", dense(3, 4), new LossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).build())
                .input(2, 3);
        suite.sequence("dropout", dense(3, 4), new DropoutLayer.Builder().dropOut(0.5).activation(Activation.SIGMOID).build(),
                output(4, 2)).input(2, 3);
        suite.sequence("frozen", new FrozenLayer(dense(3, 4)), output(4, 2)).input(2, 3);
        suite.sequence("embedding", new EmbeddingLayer.Builder().nIn(7).nOut(3).activation(Activation.TANH).build())
                .indices(7, 5, 1);
        suite.sequence("autoencoder", new AutoEncoder.Builder().nIn(5).nOut(3).activation(Activation.SIGMOID).build(),
                output(3, 2)).input(4, 5);
        suite.sequence("center-loss", new CenterLossOutputLayer.Builder(LossFunction.MCXENT).nIn(4).nOut(3)
                .activation(Activation.SOFTMAX).build()).input(2, 4);
        variational(suite, "gaussian", new GaussianReconstructionDistribution(Activation.TANH));
        variational(suite, "bernoulli", new BernoulliReconstructionDistribution());
        variational(suite, "exponential", new ExponentialReconstructionDistribution());
        variational(suite, "loss", new LossFunctionWrapper(Activation.TANH, new LossMSE()));
        variational(suite, "composite", new CompositeReconstructionDistribution.Builder()
                .addDistribution(2, new GaussianReconstructionDistribution())
                .addDistribution(3, new BernoulliReconstructionDistribution()).build());
        suite.sequence("norm-rows", dense(3, 4), norm(4), output(4, 2)).input(5, 3);
        suite.sequence("norm-rows-folded", dense(3, 4, new ActivationIdentity()), norm(4), activation(Activation.RELU),
                output(4, 2)).input(5, 3);
        suite.sequence("norm-rows-masked", dense(3, 4, new ActivationIdentity()), norm(4)).input(3, 3)
                .mask(new int[] {3, 1}, 1, 0, 1);
        suite.sequence("norm-locked", dense(3, 4), normOf(4).lockGammaBeta(true).gamma(1.5).beta(0.25).build()).input(5, 3);
        suite.sequence("norm-locked-gamma", dense(3, 4), normOf(4).lockGammaBeta(true).gamma(1.5).build()).input(5, 3);
    }

    private static void variational(Suite suite, String name, ReconstructionDistribution distribution) {
        suite.sequence("vae-" + name, new VariationalAutoencoder.Builder().nIn(5).nOut(2).encoderLayerSizes(4, 3)
                .decoderLayerSizes(6)
                .activation(Activation.SOFTSIGN).pzxActivationFunction(Activation.TANH).reconstructionDistribution(distribution)
                .build(), output(2, 3)).input(2, 5);
    }

    private static void images(Suite suite) {
        suite.sequence("conv", conv(2, 3, 3, 2).stride(2, 1).padding(1, 0).build()).input(2, 2, 6, 5);
        suite.sequence("conv-strict", conv(2, 3, 3, 2).stride(2, 3).convolutionMode(ConvolutionMode.Strict).build())
                .input(2, 2, 7, 5);
        suite.sequence("conv-same", conv(2, 3, 4, 3).stride(2, 1).convolutionMode(ConvolutionMode.Same).build())
                .input(2, 2, 7, 5);
        suite.sequence("conv-softmax", conv(2, 3, 2, 2).activation(Activation.SOFTMAX).build()).input(2, 2, 3, 5);
        suite.sequence("norm-images", conv(2, 3, 2, 2).build(), norm(3)).input(2, 2, 4, 5);
        suite.sequence("norm-images-folded", linearConv(2, 3), norm(3), activation(Activation.ELU)).input(2, 2, 4, 5);
        for (int n : new int[] {3, 4}) {
            suite.sequence("lrn-" + n, conv(2, 7, 1, 1).build(),
                    new LocalResponseNormalization.Builder().k(1.5).n(n).alpha(0.25).beta(0.625).build()).input(2, 2, 2, 3);
        }
        suite.sequence("padding", new ZeroPaddingLayer.Builder(1, 2, 0, 3).build(), conv(2, 2, 1, 1).build()).input(2, 2, 2, 3);
        for (SubsamplingLayer.PoolingType type : List.of(SubsamplingLayer.PoolingType.MAX, SubsamplingLayer.PoolingType.AVG,
                SubsamplingLayer.PoolingType.PNORM)) {
            String name = "pool-" + lower(type);
            suite.sequence(name, conv(1, 2, 1, 1).build(), pooling(type).build()).input(2, 1, 6, 5);
            suite.sequence(name + "-padded", conv(1, 2, 1, 1).build(), pooling(type).padding(1, 1).build()).input(2, 1, 6, 5);
            suite.sequence(name + "-same", conv(1, 2, 1, 1).build(), pooling(type).convolutionMode(ConvolutionMode.Same).build())
                    .input(2, 1, 6, 5);
        }
        suite.sequence("pool-same-sparse", conv(1, 2, 1, 1).build(),
                new SubsamplingLayer.Builder(SubsamplingLayer.PoolingType.MAX)
                .kernelSize(1, 2).stride(4, 5).convolutionMode(ConvolutionMode.Same).build()).input(1, 1, 8, 10);
        for (PoolingType type : List.of(PoolingType.MAX, PoolingType.AVG, PoolingType.SUM, PoolingType.PNORM)) {
            suite.sequence("global-images-" + lower(type), conv(2, 3, 2, 2).build(), globalPooling(type)).input(2, 2, 4, 5);
            suite.sequence("global-steps-" + lower(type), lstm(2, 4), globalPooling(type)).input(3, 2, 5);
            suite.sequence("global-steps-masked-" + lower(type), lstm(2, 4), globalPooling(type), output(4, 2)).input(3, 2, 5)
                    .masked();
        }
        suite.sequence("lenet", conv(1, 3, 3, 3).activation(Activation.RELU).build(),
                new SubsamplingLayer.Builder().kernelSize(2, 2).stride(2, 2).build(),
                conv(3, 4, 2, 2).build(), dense(24, 5), output(5, 3))
                .before(0, new FeedForwardToCnnPreProcessor(8, 10, 1)).before(3, new CnnToFeedForwardPreProcessor(2, 3, 4))
                .input(2, 80).everyLayer();
        suite.sequence("keras-flatten-images", conv(2, 3, 2, 2).build(), output(24, 2))
                .before(1, new TensorFlowCnnToFeedForwardPreProcessor(2, 4, 3)).input(2, 2, 3, 5);
    }

    static SubsamplingLayer.Builder pooling(SubsamplingLayer.PoolingType type) {
        return new SubsamplingLayer.Builder(type).kernelSize(3, 2).stride(2, 1).pnorm(3);
    }

    private static void sequences(Suite suite) {
        suite.sequence("conv1d", conv1d(2, 4, 3, 2, 0).build()).input(3, 2, 8);
        suite.sequence("conv1d-padded", conv1d(2, 4, 3, 1, 2).build()).input(3, 2, 5);
        suite.sequence("conv1d-same", conv1d(2, 3, 4, 2, 0).convolutionMode(ConvolutionMode.Same).build()).input(2, 2, 7);
        suite.sequence("pool1d-max", lstm(2, 4), new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.MAX, 3, 2).build())
                .input(3, 2, 8);
        suite.sequence("pool1d-avg-same", lstm(2, 4), new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.AVG, 3, 2)
                .convolutionMode(ConvolutionMode.Same).build()).input(3, 2, 8);
        suite.sequence("pool1d-padded", lstm(2, 4),
                new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.AVG, 3, 2, 1).build()).input(3, 2, 8);
        suite.sequence("lstm", lstm(2, 4), rnnOutput(4, 6)).input(3, 2, 5);
        suite.sequence("lstm-masked", lstm(2, 4), rnnOutput(4, 6)).input(3, 2, 5).masked();
        suite.sequence("lstm-gates", new LSTM.Builder().nIn(2).nOut(4).activation(Activation.SOFTSIGN)
                .gateActivationFunction(Activation.HARDSIGMOID).build()).input(3, 2, 5);
        suite.sequence("graves", graves(2, 4, Activation.TANH), graves(4, 3, Activation.TANH), rnnOutput(3, 2)).input(3, 2, 5);
        suite.sequence("graves-softmax", graves(2, 4, Activation.SOFTMAX)).input(3, 2, 5);
        suite.sequence("graves-both-ways", bothWays()).input(3, 2, 5);
        suite.sequence("graves-both-ways-masked", bothWays()).input(3, 2, 5).masked();
    }

    static Layer graves(int in, int out, Activation activation) {
        return new GravesLSTM.Builder().nIn(in).nOut(out).activation(activation).build();
    }

    private static Layer bothWays() {
        return new GravesBidirectionalLSTM.Builder().nIn(2).nOut(4).activation(Activation.TANH).build();
    }

    private static void preprocessors(Suite suite) {
        for (String name : List.of("steps-as-rows", "steps-as-rows-masked")) {
            Case each = suite.sequence(name, lstm(2, 4), dense(4, 6), lstm(6, 2))
                    .before(1, new RnnToFeedForwardPreProcessor()).before(2, new FeedForwardToRnnPreProcessor()).input(3, 2, 5);
            if (name.endsWith("masked")) each.masked();
        }
        suite.sequence("steps-as-images", conv(2, 3, 2, 2).build(), lstm(18, 2))
                .before(0, new RnnToCnnPreProcessor(3, 4, 2)).before(1, new CnnToRnnPreProcessor(2, 3, 3)).input(3, 24, 5);
        suite.sequence("composable", conv(2, 3, 2, 2).build())
                .before(0, new ComposableInputPreProcessor(new RnnToFeedForwardPreProcessor(),
                new FeedForwardToCnnPreProcessor(3, 4, 2))).input(2, 24, 3);
    }
}
