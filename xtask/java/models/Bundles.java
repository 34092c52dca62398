import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.SerializationUtils;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.Updater;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Networks that have been trained, within an application's own objects. */
final class Bundles {
    record Classifier(MultiLayerNetwork network, NormalizerStandardize scaler, List<String> labels) implements Serializable {}

    record Agent(MultiLayerNetwork online, MultiLayerNetwork target, INDArray states) implements Serializable {}

    private Bundles() {}

    static void add(Forms forms, NeuralNetConfiguration.Builder settings) throws IOException {
        MultiLayerNetwork online = trained(settings, 1), target = trained(settings, -2);
        DataSet scaled = data();
        NormalizerStandardize scaler = new NormalizerStandardize();
        scaler.fit(scaled);
        forms.object("bundles/classifier", new Classifier(online, scaler, new ArrayList<>(List.of("ham", "spam"))));
        forms.object("bundles/agent", new Agent(online, target, data().getFeatures()));
        forms.object("bundles/rivals", new ArrayList<>(List.of(new Classifier(online, scaler, List.of("a", "b")), target)));
        // Up to 0.9.1, the parameters of a network that was read back are no views of its flat vector.
        MultiLayerNetwork changed = SerializationUtils.clone(target);
        changed.getParam("0_W").muli(3);
        forms.object("bundles/changed", changed);
        forms.array("bundles/changed", SerializationUtils.clone(changed).output(data().getFeatures(), false));
        scaler.transform(scaled);
        forms.array("bundles/input", data().getFeatures());
        forms.array("bundles/classifier", online.output(scaled.getFeatures(), false));
        forms.array("bundles/target", target.output(data().getFeatures(), false));
        forms.array("bundles/updater", online.getUpdater().getStateViewArray());
    }

    private static DataSet data() {
        return new DataSet(Api.create(Dtype.F64, new int[] {4, 3}, 1, 4, -2, 3, 4, 2, 1, 8, 2, 3, 8, -2),
                Api.create(Dtype.F64, new int[] {4, 2}, 1, 0, 0, 1, 0, 1, 1, 0));
    }

    /** It is linear, so that a step of training rounds alike on every processor. */
    private static MultiLayerNetwork trained(NeuralNetConfiguration.Builder settings, int scale) {
        MultiLayerNetwork network = new MultiLayerNetwork(settings.updater(Updater.NESTEROVS).list()
                .layer(0, new OutputLayer.Builder(LossFunction.MSE).nIn(3).nOut(2).activation(Activation.IDENTITY).build()).build());
        network.init();
        network.setParams(Api.create(Dtype.F64, new int[] {1, 8}, IntStream.range(-3, 5).mapToDouble(n -> n * scale / 16.0).toArray()));
        network.fit(data());
        return network;
    }
}
