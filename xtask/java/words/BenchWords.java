import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** DL4J's word vectors in `cargo xtask bench`; xtask/src/bench/contestant.rs has the protocol. */
public final class BenchWords {
    public static void main(String[] args) throws Exception {
        System.out.println("> 1.0.0-M2.1 on Java " + Runtime.version().feature());
        String op = null;
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            if (line.equals("time")) {
                // One load outlasts a round. What the last one left is collected off the clock.
                System.gc();
                long start = System.nanoTime();
                load(op);
                System.out.println("> " + (System.nanoTime() - start));
            } else {
                op = line.split(" ")[0];
                System.out.println("> " + (op.startsWith("words_") ? checksum(load(op)) : "none"));
            }
        }
    }

    /** Calls the layout's own reader, where `readWord2VecModel` would first try the others. */
    private static INDArray load(String op) throws Exception {
        Path file = Path.of(System.getenv("ND4RS_BENCH_WORDS"), op);
        try (InputStream stream = new BufferedInputStream(Files.newInputStream(file), 1 << 20)) {
            return op.equals("words_binary")
                    ? WordVectorSerializer.readBinaryModel(stream, true, false).lookupTable().getWeights()
                    : WordVectorSerializer.loadTxtVectors(stream, true).lookupTable().getWeights();
        }
    }

    private static String checksum(INDArray vectors) {
        double sum = 0, size = 0;
        int index = 0;
        for (float value : vectors.dup('c').data().asFloat()) {
            double term = value * (1.0 + index++ % 7);
            sum += term;
            size += Math.abs(term);
        }
        return sum + " " + size;
    }
}
