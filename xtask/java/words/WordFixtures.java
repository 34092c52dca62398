import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import org.deeplearning4j.models.embeddings.inmemory.InMemoryLookupTable;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.deeplearning4j.models.paragraphvectors.ParagraphVectors;
import org.deeplearning4j.models.sequencevectors.serialization.VocabWordFactory;
import org.deeplearning4j.models.word2vec.Huffman;
import org.deeplearning4j.models.word2vec.VocabWord;
import org.deeplearning4j.models.word2vec.Word2Vec;
import org.deeplearning4j.models.word2vec.wordstore.inmemory.AbstractCache;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** One vocabulary in each layout that this release writes, and its answers to some queries. */
public final class WordFixtures {
    private static final List<String> WORDS = List.of("UNK", "king", "queen", "man", "woman", "new york",
            "na\u00efve", "\u732b", "\ud83d\ude00", "1984", "-0.5", "STOP", "DOC_1");
    private static final String LABEL = "DOC_1";
    private static final int SIZE = 4, NEAREST = 4;

    private final float[][] vectors = random(1), weights = random(2);
    private final AbstractCache<VocabWord> vocabulary = new AbstractCache<>();
    private final InMemoryLookupTable<VocabWord> table;

    /** The vectors are made up, since the last bits of trained ones depend on the processor. */
    private WordFixtures() {
        for (int i = 0; i < SIZE; i++) {
            vectors[2][i] += 3 * (vectors[1][i] - vectors[3][i] + vectors[4][i]);
            // These would be the nearest to `king`, if DL4J did not leave them out.
            vectors[0][i] = vectors[11][i] = vectors[1][i];
        }
        vectors[5][0] = -7.5e-5f;
        for (String text : WORDS) {
            VocabWord word = new VocabWord(100 - vocabulary.numWords(), text);
            word.setIndex(vocabulary.numWords());
            word.markAsLabel(text.equals(LABEL));
            vocabulary.addToken(word);
            vocabulary.addWordToIndex(word.getIndex(), text);
        }
        vocabulary.incrementTotalDocCount(3);
        new Huffman(vocabulary.vocabWords()).build();
        table = (InMemoryLookupTable<VocabWord>)
                new InMemoryLookupTable.Builder<VocabWord>().cache(vocabulary).vectorLength(SIZE).build();
        table.setSyn0(Nd4j.create(vectors));
        // `writeFullModel` would spend 2 MB on this table.
        table.setExpTable(new double[] {0.25, 0.5, 0.75});
        table.setSyn1(Nd4j.create(weights));
    }

    public static void main(String[] args) throws Exception {
        Path folder = Files.createDirectories(Path.of(args[0]));
        WordFixtures fixtures = new WordFixtures();
        fixtures.writeLayouts(folder);
        if (folder.endsWith("M2.1")) fixtures.writeGoogle(folder);
        Files.writeString(folder.resolve("expected.json"), new ObjectMapper().writeValueAsString(fixtures.answers()) + "\n");
    }

    private static float[][] random(long seed) {
        Random random = new Random(seed);
        float[][] rows = new float[WORDS.size()][SIZE];
        for (float[] row : rows) for (int i = 0; i < SIZE; i++) row[i] = 2 * random.nextFloat() - 1;
        return rows;
    }

    private Word2Vec model() {
        return new Word2Vec.Builder().vocabCache(vocabulary).lookupTable(table).layerSize(SIZE).seed(1).workers(1)
                .resetModel(false).build();
    }

    @SuppressWarnings("deprecation")
    private void writeLayouts(Path folder) throws Exception {
        Word2Vec model = model();
        ParagraphVectors paragraphs = new ParagraphVectors.Builder().vocabCache(vocabulary).lookupTable(table)
                .layerSize(SIZE).seed(1).workers(1).resetModel(false).build();
        WordVectorSerializer.writeWordVectors(table, folder.resolve("table.txt").toFile());
        WordVectorSerializer.writeWordVectors(model, folder.resolve("bare.txt").toFile());
        WordVectorSerializer.writeWordVectors(paragraphs, folder.resolve("paragraphs.txt").toFile());
        WordVectorSerializer.writeSequenceVectors(model, new VocabWordFactory(), folder.resolve("sequences.txt").toFile());
        WordVectorSerializer.writeFullModel(model, folder.resolve("full.txt").toString());

        ByteArrayOutputStream zip = new ByteArrayOutputStream();
        WordVectorSerializer.writeWord2VecModel(model, zip);
        Zips.write(folder.resolve("model.zip"), Zips.entries(zip.toByteArray()));
        zip.reset();
        WordVectorSerializer.writeParagraphVectors(paragraphs, zip);
        Zips.write(folder.resolve("paragraphs.zip"), Zips.entries(zip.toByteArray()));
        if (folder.endsWith("beta6") || folder.endsWith("M2.1")) {
            zip.reset();
            WordVectorSerializer.class.getMethod("writeWord2Vec", Word2Vec.class, OutputStream.class).invoke(null, model, zip);
            Zips.write(folder.resolve("arrays.zip"), Zips.entries(zip.toByteArray()));
        }
    }

    /** DL4J does not write Google's form, so it vouches for these files by reading them. */
    private void writeGoogle(Path folder) throws Exception {
        for (String name : List.of("google.bin", "google-unbroken.bin", "google.bin.gz")) {
            File file = folder.resolve(name).toFile();
            OutputStream plain = Files.newOutputStream(file.toPath());
            try (OutputStream out = name.endsWith(".gz") ? new GZIPOutputStream(plain) : plain) {
                out.write((WORDS.size() + " " + SIZE + "\n").getBytes(StandardCharsets.UTF_8));
                for (int row = 0; row < WORDS.size(); row++) {
                    out.write((WORDS.get(row).replace(' ', '_') + " ").getBytes(StandardCharsets.UTF_8));
                    ByteBuffer bytes = ByteBuffer.allocate(4 * SIZE).order(ByteOrder.LITTLE_ENDIAN);
                    bytes.asFloatBuffer().put(vectors[row]);
                    out.write(bytes.array());
                    if (!name.contains("unbroken")) out.write('\n');
                }
            }
            Word2Vec read = WordVectorSerializer.readWord2VecModel(file);
            if (!read.lookupTable().getWeights().equals(table.getSyn0())) throw new AssertionError(name);
        }
    }

    private Map<String, Object> answers() {
        Word2Vec model = model();
        List<Object> values = new ArrayList<>(), similarities = new ArrayList<>();
        List<Object> nearest = new ArrayList<>(), analogies = new ArrayList<>();
        for (String word : WORDS) values.add(model.getWordVector(word));
        // The last digits depend on the processor.
        for (String word : WORDS) similarities.add(Math.round(model.similarity("king", word) * 1e4) / 1e4);
        // This also scales the stored vectors to length 1, so the analogies sum unit vectors.
        for (String word : WORDS) nearest.add(model.wordsNearest(word, NEAREST));
        for (String word : WORDS) analogies.add(model.wordsNearest(List.of("king", word), List.of("man"), NEAREST));
        Map<String, Object> answers = new LinkedHashMap<>();
        answers.put("words", WORDS);
        answers.put("vectors", values);
        answers.put("similarity_to_king", similarities);
        answers.put("nearest", nearest);
        answers.put("plus_king_minus_man", analogies);
        return answers;
    }
}
