import java.io.File;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.preprocessor.CnnToFeedForwardPreProcessor;
import org.deeplearning4j.nn.conf.preprocessor.FeedForwardToCnnPreProcessor;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * Writes the zip that is named: a model of a release from 0.4-rc3.10 to 0.7.2, with that release's Java objects added
 * under `test/`. In 0.7.2 the model has its normalizer too.
 */
public final class EarlyObjects {
    public static void main(String[] args) throws Exception {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(0, new ConvolutionLayer.Builder(2, 2).nIn(1).nOut(2).stride(1, 1).activation("identity").build())
                .layer(1, new OutputLayer.Builder(LossFunction.MSE).nIn(4).nOut(2).activation("identity").build())
                .inputPreProcessor(0, new FeedForwardToCnnPreProcessor(2, 3, 1))
                .inputPreProcessor(1, new CnnToFeedForwardPreProcessor(1, 2, 2)).pretrain(false).backprop(true).build());
        network.init();
        network.setParams(Nd4j.create(IntStream.range(-7, 13).mapToDouble(n -> n / 16.0).toArray()));

        NormalizerStandardize standardize = new NormalizerStandardize();
        NormalizerMinMaxScaler minMax = new NormalizerMinMaxScaler();
        DataSet standardized = data(), scaled = data();
        standardize.fit(data());
        minMax.fit(data());
        standardize.preProcess(standardized);
        minMax.preProcess(scaled);

        File file = File.createTempFile("model", ".zip");
        file.deleteOnExit();
        ModelSerializer.writeModel(network, file, false);
        for (java.lang.reflect.Method method : ModelSerializer.class.getMethods()) {
            if (method.getName().equals("addNormalizerToModel")) method.invoke(null, file, standardize);
        }
        Map<String, byte[]> entries = Zips.entries(Files.readAllBytes(file.toPath()));
        entries.put("test/input_0", Zips.bytes(data().getFeatures()));
        entries.put("test/output_0", Zips.bytes(network.output(data().getFeatures(), false)));
        entries.put("test/data.ser", Forms.serialized(data()));
        entries.put("test/network.ser", Forms.serialized(network));
        if (standardize instanceof Serializable) {
            entries.put("test/standardize.ser", Forms.serialized(standardize));
            entries.put("test/standardize", Zips.bytes(standardized.getFeatures()));
            entries.put("test/min-max.ser", Forms.serialized(minMax));
            entries.put("test/min-max", Zips.bytes(scaled.getFeatures()));
        }
        Zips.write(Path.of(args[0]), entries);
    }

    private static DataSet data() {
        INDArray features = Nd4j.create(new double[][] {{1, 4, -2, 0, 5, 2}, {3, 4, 2, 8, 1, 2}, {1, 8, 2, 8, 5, 3}, {3, 8, -2, 0, 1, 3}});
        return new DataSet(features, Nd4j.ones(4, 2));
    }
}
