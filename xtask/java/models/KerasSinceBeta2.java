import org.deeplearning4j.nn.modelimport.keras.preprocessors.*;

/** The preprocessors that the Keras import writes, in the package that they had up to M1.1. */
final class KerasSinceBeta2 extends Parts {
    static void add(Suite suite, ReshapePreprocessor reshape) {
        suite.sequence("keras-reshape", conv(2, 3, 2, 2).build()).before(0, reshape).input(2, 24);
        suite.sequence("keras-permute", conv(2, 3, 2, 2).build()).before(0, new PermutePreprocessor(new int[] {3, 1, 2}))
                .input(2, 3, 4, 2);
        suite.sequence("keras-flatten", lstm(2, 4), dense(20, 3)).before(1, new KerasFlattenRnnPreprocessor(4, 5)).input(3, 2, 5);
    }
}
