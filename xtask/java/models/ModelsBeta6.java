import java.nio.file.Path;
import org.deeplearning4j.nn.conf.layers.recurrent.TimeDistributed;
import org.deeplearning4j.nn.modelimport.keras.preprocessors.ReshapePreprocessor;
import org.nd4j.nativeblas.Nd4jCpu;

/** Writes the models of DL4J 1.0.0-beta6 into the folder given. */
public final class ModelsBeta6 extends Parts {
    public static void main(String[] args) throws Exception {
        Suite suite = Doubles.suite();
        // This release's MKL-DNN aborts on some newer processors.
        Nd4jCpu.Environment.getInstance().setUseMKLDNN(false);
        LayersSinceBeta6.add(suite);
        KerasSinceBeta2.add(suite, new ReshapePreprocessor(new long[] {24}, new long[] {2, 3, 4}, false));
        suite.sequence("time-distributed", new TimeDistributed(dense(2, 4), 2)).input(3, 2, 5);
        suite.sequence("nwc-time-distributed", new TimeDistributed(dense(2, 4), 1)).input(3, 5, 2);
        // M2.1 gives no class to the boxes of any prior but the first.
        ImagesSinceBeta3.detector(suite, "yolo-boxes").decoded(ImagesSinceBeta3::decode);
        // These throw.
        suite.skip("pool-same-sparse|local2d|mask-zero-last|last-mask-zero|layer-norm");
        // These differ from M2.1, which masks SimpleRnn's state too, routes capsules, and does not scramble pixels.
        suite.skip("simple-rnn-masked|stacked-masks|bidirectional-simple-masked|capsules-.|space-to-depth");
        suite.addForms("mlp|lenet|lstm|two-heads");
        suite.write(Path.of(args[0], "beta6.zip"), true);
    }
}
