import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.zip.ZipFile;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Opens and runs models. The arguments come in threes: a model, its input, and a file for its output. A model with a
 * normalizer is the fixture `prices`, of which the normalized input and the updater state follow.
 */
public final class OpenModels {
    public static void main(String[] args) throws IOException {
        for (int i = 0; i < args.length; i += 3) {
            try (DataOutputStream out = new DataOutputStream(new FileOutputStream(args[i + 2]))) {
                for (INDArray result : run(new File(args[i]), Nd4j.readBinary(new File(args[i + 1])))) Nd4j.write(result, out);
            }
        }
    }

    private static INDArray[] run(File model, INDArray input) throws IOException {
        try (ZipFile zip = new ZipFile(model)) {
            if (new String(zip.getInputStream(zip.getEntry("configuration.json")).readAllBytes()).contains("\"vertices\"")) {
                ComputationGraph graph = ModelSerializer.restoreComputationGraph(model);
                return graph.output(input);
            }
        }
        MultiLayerNetwork network = ModelSerializer.restoreMultiLayerNetwork(model);
        DataNormalization normalizer = ModelSerializer.restoreNormalizerFromFile(model);
        if (normalizer == null) return new INDArray[] {network.output(input)};
        if (!"EUR".equals(ModelSerializer.getObjectFromFile(model, "currency"))) throw new IOException("the object has changed");
        normalizer.transform(input);
        INDArray output = network.output(input.dup()).dup(), state = network.getUpdater().getStateViewArray().dup();
        network.fit(input.dup(), output.dup());
        return new INDArray[] {output, input, state};
    }
}
