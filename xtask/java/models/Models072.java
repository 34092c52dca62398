import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Writes a model of DL4J 0.7.2, whose normalizer is a Java object, into the folder given. */
public final class Models072 {
    public static void main(String[] args) throws Exception {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(0, new OutputLayer.Builder(LossFunction.MSE).nIn(3).nOut(2).activation(Activation.IDENTITY).build()).build());
        network.init();
        network.setParams(Nd4j.create(IntStream.range(-3, 5).mapToDouble(n -> n / 16.0).toArray()));
        DataSet data = new DataSet(Nd4j.create(new double[][] {{1, 4, -2}, {3, 4, 2}, {1, 8, 2}, {3, 8, -2}}), null);
        byte[] input = Zips.bytes(data.getFeatures());
        NormalizerStandardize normalizer = new NormalizerStandardize();
        normalizer.fit(data);
        normalizer.transform(data);

        File file = File.createTempFile("model", ".zip");
        file.deleteOnExit();
        ModelSerializer.writeModel(network, file, false);
        ModelSerializer.addNormalizerToModel(file, normalizer);
        Map<String, byte[]> entries = Zips.entries(Files.readAllBytes(file.toPath()));
        entries.put("test/input_0", input);
        entries.put("test/output_0", Zips.bytes(network.output(data.getFeatures(), false)));
        Zips.write(Path.of(args[0], "forms", "normalizer-0.7.2.zip"), entries);
    }
}
