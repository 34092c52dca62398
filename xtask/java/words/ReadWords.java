import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.deeplearning4j.models.word2vec.Word2Vec;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Loads a file of word vectors, and writes each word with the bits of its values as JSON. */
public final class ReadWords {
    public static void main(String[] args) throws Exception {
        Word2Vec model = load(new File(args[0]), args[2]);
        List<Object> rows = new ArrayList<>();
        for (int row = 0; row < model.vocab().numWords(); row++) {
            String word = model.vocab().wordAtIndex(row);
            long[] bits = Arrays.stream(model.getWordVector(word))
                    .mapToLong(value -> Integer.toUnsignedLong(Float.floatToIntBits((float) value))).toArray();
            rows.add(List.of(word, bits));
        }
        new ObjectMapper().writeValue(new File(args[1]), rows);
    }

    /** The usual call of 0.9.1 scales binary vectors to length 1, and later releases lack its other one. */
    private static Word2Vec load(File file, String version) throws Exception {
        if (!version.equals("0.9.1") || !file.getName().endsWith(".bin")) return WordVectorSerializer.readWord2VecModel(file);
        return (Word2Vec) WordVectorSerializer.class
                .getMethod("loadGoogleModelNonNormalized", File.class, boolean.class, boolean.class).invoke(null, file, true, true);
    }
}
