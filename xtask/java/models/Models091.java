import java.nio.file.Path;
import java.util.stream.Stream;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.Updater;
import org.deeplearning4j.nn.conf.distribution.NormalDistribution;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.modelimport.keras.preprocessors.TensorFlowCnnToFeedForwardPreProcessor;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.shade.jackson.databind.jsontype.NamedType;

/** Writes the models of DL4J 0.9.1 into the folder given. */
public final class Models091 extends Parts {
    public static void main(String[] args) throws Exception {
        // This release finds these by scanning the class path, which no longer works on Java 17.
        NeuralNetConfiguration.reinitMapperWithSubtypes(Stream.of(CenterLossOutputLayer.class, PoolHelperVertex.class,
                ReshapeVertex.class, ShiftVertex.class, TensorFlowCnnToFeedForwardPreProcessor.class)
                .map(type -> new NamedType(type, type.getSimpleName())).toList());
        // This release adds it only while training, and M2.1 always.
        epsilon = 1e-12;
        Suite suite = new Suite(NeuralNetConfiguration.Builder::new);
        LayersSince091.add(suite);
        VerticesSince091.add(suite);
        suite.sequence("rbm", new RBM.Builder(RBM.HiddenUnit.BINARY, RBM.VisibleUnit.BINARY).nIn(5).nOut(3).build(),
                output(3, 2)).input(4, 5);
        suite.sequence("rbm-rectified", new RBM.Builder(RBM.HiddenUnit.RECTIFIED, RBM.VisibleUnit.GAUSSIAN).nIn(5).nOut(3)
                .build(), output(3, 2)).input(4, 5);
        suite.sequence("zero-mean", dense(3, 4)).before(0, new ZeroMeanPrePreProcessor()).input(5, 3);
        suite.add("training", own -> {
            MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(42)
                    .updater(Updater.RMSPROP).rmsDecay(0.96).learningRate(0.15).regularization(true).l1(0.1).l2(0.2).l2Bias(0.3)
                    .dropOut(0.6)
                    .weightInit(WeightInit.DISTRIBUTION).dist(new NormalDistribution(0.1, 1.2))
                    .gradientNormalization(GradientNormalization.ClipElementWiseAbsoluteValue).gradientNormalizationThreshold(1.5)
                    .list().layer(0, lstm(2, 3)).layer(1, rnnOutput(3, 2))
                    .backpropType(BackpropType.TruncatedBPTT).tBPTTForwardLength(7).tBPTTBackwardLength(4).build());
            network.init();
            return network;
        }).input(3, 2, 5);
        // These are wrong.
        suite.skip("conv-softmax|pool-max-padded");
        suite.addForms(".*");
        suite.write(Path.of(args[0], "0.9.1.zip"), true);

        // Only releases whose deviation is wrong have these. model_formulas.py adds the outputs.
        Suite scaling = new Suite(NeuralNetConfiguration.Builder::new);
        scaling.sequence("unit-variance", dense(3, 4)).before(0, new UnitVarianceProcessor()).input(5, 3);
        scaling.sequence("standardized", dense(3, 4)).before(0, new ZeroMeanAndUnitVariancePreProcessor()).input(5, 3);
        scaling.write(Path.of(args[0], "formulas-0.9.1.zip"), false);
    }
}
