import java.io.File;
import java.util.List;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;

/**
 * Checks that zips which nd4rs made are the models that DL4J saved. The folder given has each as ours/NAME and
 * theirs/NAME. Each name that agrees is printed, and those that DL4J cannot open from its own zip are passed over.
 */
public final class SameModels {
    public static void main(String[] args) throws Exception {
        for (File theirs : new File(args[0], "theirs").listFiles()) {
            String expected;
            try {
                expected = describe(theirs);
            } catch (Exception tooOld) {
                continue;
            }
            String found = describe(new File(args[0], "ours/" + theirs.getName()));
            if (!found.equals(expected)) throw new AssertionError(theirs.getName() + ":\n" + found + "\n" + expected);
            System.out.println("same " + theirs.getName());
        }
        File bundle = new File(args[0], "classifier.zip");
        NormalizerStandardize normalizer = ModelSerializer.restoreNormalizerFromFile(bundle);
        boolean hasLabels = List.of("ham", "spam").equals(ModelSerializer.getObjectFromFile(bundle, "labels"));
        if (!hasLabels || normalizer.getMean().getDouble(1) != 6) throw new AssertionError("the classifier has changed");
    }

    private static String describe(File zip) throws Exception {
        Model model;
        String json;
        try {
            MultiLayerNetwork network = ModelSerializer.restoreMultiLayerNetwork(zip);
            model = network;
            json = network.getLayerWiseConfigurations().toJson();
        } catch (RuntimeException isNoSequence) {
            ComputationGraph graph = ModelSerializer.restoreComputationGraph(zip);
            model = graph;
            json = graph.getConfiguration().toJson();
        }
        return json + (model.params() == null ? "" : Snapshot.of(model.params()).texts());
    }
}
