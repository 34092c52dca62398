import java.nio.file.Path;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.modelimport.keras.preprocessors.ReshapePreprocessor;

/** Writes the models of DL4J 1.0.0-beta3 into the folder given. */
public final class ModelsBeta3 extends Parts {
    public static void main(String[] args) throws Exception {
        Suite suite = new Suite(NeuralNetConfiguration.Builder::new);
        LayersSince091.add(suite);
        VerticesSince091.add(suite);
        ImagesSinceBeta3.add(suite);
        SequencesSinceBeta3.add(suite);
        KerasSinceBeta2.add(suite, new ReshapePreprocessor(new long[] {24}, new long[] {2, 3, 4}));
        // These throw, some of them only on Java 17.
        suite.skip("conv-softmax|pool-same-sparse|depthwise.*|local.*|sum-broadcasts|space-to-batch|repeat|.*mask-zero.*");
        // These are wrong.
        suite.skip("deconv-same.*|prelu-images|prelu-shared|space-to-depth");
        // These differ from M2.1 in what a mask does, or in the shape of the result.
        suite.skip("simple-rnn-masked|stacked-masks|bidirectional-simple-masked|bidirectional-last|last-masked|last-bidirectional|one-class");
        suite.addForms("mlp|lenet|lstm|two-heads");
        suite.write(Path.of(args[0], "beta3.zip"), true);

        // This release cannot run the depthwise weights that it saves. model_formulas.py adds the output.
        Suite depthwise = new Suite(NeuralNetConfiguration.Builder::new);
        depthwise.sequence("depthwise", ImagesSinceBeta3.depthwise().build(), globalPooling(PoolingType.AVG), output(6, 2))
                .input(2, 3, 5, 4);
        depthwise.write(Path.of(args[0], "formulas-beta3.zip"), false);
    }
}
