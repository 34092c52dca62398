import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.datavec.api.io.labels.ParentPathLabelGenerator;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.records.reader.impl.csv.CSVSequenceRecordReader;
import org.datavec.api.split.CollectionInputSplit;
import org.datavec.api.split.FileSplit;
import org.datavec.api.split.NumberedFileInputSplit;
import org.datavec.image.loader.NativeImageLoader;
import org.datavec.image.recordreader.ImageRecordReader;
import org.deeplearning4j.datasets.datavec.RecordReaderDataSetIterator;
import org.deeplearning4j.datasets.datavec.SequenceRecordReaderDataSetIterator;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Whole jobs: files as people keep them, and what DL4J makes of them through DataVec's readers. */
final class Jobs extends Parts {
    private static final Map<String, Object> EXPECTED = new LinkedHashMap<>();

    /** The argument is the folder of all fixtures, in which the models are already. */
    public static void main(String[] args) throws Exception {
        Path models = Path.of(args[0], "models"), folder = Files.createDirectories(Path.of(args[0], "jobs"));
        digits(Files.copy(models.resolve("digits/lenet.zip"), folder.resolve("digits.zip")));
        colours(folder);
        flowers(folder);
        waves(folder);
        prices(models.resolve("prices/prices.zip"), folder);
        Files.writeString(folder.resolve("expected.json"), new ObjectMapper().writeValueAsString(EXPECTED) + "\n");
    }

    /** Pictures of other sizes than the model's, some too faint for it, and the same as saved data sets. */
    private static void digits(Path model) throws Exception {
        Path folder = model.getParent();
        Random random = new Random(2);
        INDArray rows = Examples.drawn(30, random);
        for (int index = 0; index < 30; index++) {
            Path path = folder.resolve("test/" + index % 10 + "/" + index / 10 + ".png");
            save(inked(rows.getRow(index), index < 10 ? 28 : random.nextInt(30, 50), index < 20 ? 1 : 0.025), "png", path);
            // Other classes, to fine-tune the model for.
            Path parity = Files.createDirectories(folder.resolve(index % 2 == 0 ? "parity/even" : "parity/odd"));
            if (index < 20) Files.copy(path, parity.resolve(index + ".png"));
        }
        save(inked(rows.getRow(7), 112, 1), "jpeg", folder.resolve("seven.jpg"));

        MultiLayerNetwork network = load(model);
        DataNormalization scaler = ModelSerializer.restoreNormalizerFromFile(model.toFile());
        INDArray seven = new NativeImageLoader(28, 28, 1).asMatrix(folder.resolve("seven.jpg").toFile());
        scaler.transform(seven);
        EXPECTED.put("seven", rounded(network.output(seven)));
        DataSetIterator pictures = pictures(folder.resolve("test"), 28, 28, 1, scaler);
        record("digits", network, pictures);

        pictures.reset();
        List<DataSet> batches = new ArrayList<>();
        for (int index = 0; index < 3; index++) {
            batches.add(pictures.next());
            batches.get(index).setLabelNames(null);
            batches.get(index).save(Files.createDirectories(folder.resolve("batches")).resolve(index + ".bin").toFile());
        }
        record("batches", network, batches);
    }

    private static BufferedImage inked(INDArray row, int side, double ink) {
        BufferedImage image = new BufferedImage(side, side, BufferedImage.TYPE_INT_RGB);
        for (int y = 0; y < side; y++) {
            for (int x = 0; x < side; x++) image.setRGB(x, y, 0x010101 * (int) (ink * row.getDouble(y * 28 / side * 28 + x * 28 / side)));
        }
        return image;
    }

    /** A model whose layers leave its size a little open, and folders whose order is not the obvious one. */
    private static void colours(Path folder) throws Exception {
        Random random = new Random(3);
        for (String name : List.of("10", "2", "Dog", "cat")) {
            for (String file : List.of("a.png", "b.bmp")) {
                BufferedImage image = new BufferedImage(random.nextInt(14, 20), random.nextInt(5, 8), BufferedImage.TYPE_INT_RGB);
                int tint = random.nextInt();
                for (int pixel = 0; pixel < image.getWidth() * image.getHeight(); pixel++) {
                    image.setRGB(pixel % image.getWidth(), pixel / image.getWidth(), tint ^ random.nextInt() & 0x3f3f3f);
                }
                save(image, file.substring(2), folder.resolve("colours/" + name + "/" + file));
            }
        }
        MultiLayerNetwork network = seeded(ModelsM21.ready(Doubles.settings().seed(1).list().layer(conv(3, 2, 3, 3).build())
                .layer(new SubsamplingLayer.Builder().kernelSize(2, 2).stride(2, 2).build()).layer(output(24, 4))
                .setInputType(InputType.convolutional(8, 10, 3))), random);
        NormalizerStandardize normalizer = new NormalizerStandardize(Nd4j.createFromArray(new float[][] {{100, 120, 140}}),
                Nd4j.createFromArray(new float[][] {{50, 60, 70}}));
        Path model = write(network, folder.resolve("colours.zip"), null);
        NormalizerSerializer.getDefault().write(normalizer, folder.resolve("colours-normalizer.bin").toFile());
        record("colours", load(model), pictures(folder.resolve("colours"), 8, 10, 3, normalizer));
    }

    /** A table with a header and words for labels, and a model that has the words in another order than the sorted one. */
    private static void flowers(Path folder) throws Exception {
        List<String> names = List.of("poppy", "aster", "daisy");
        Random random = new Random(4);
        StringBuilder words = new StringBuilder("stem,leaf,petal,bud,species\n"), numbers = new StringBuilder();
        for (int row = 0; row < 45; row++) {
            StringBuilder cells = new StringBuilder();
            for (int column = 0; column < 4; column++) {
                cells.append((random.nextInt(10, 34) + (column == row % 3 ? 14 : 0)) / 10.0).append(',');
            }
            words.append(cells).append(names.get(row % 3)).append('\n');
            numbers.append(cells).append(row % 3).append('\n');
        }
        Files.writeString(folder.resolve("flowers.csv"), words);
        CSVRecordReader reader = new CSVRecordReader();
        reader.initialize(new FileSplit(Files.writeString(folder.resolve("flowers-numbered.csv"), numbers).toFile()));
        DataSetIterator rows = new RecordReaderDataSetIterator(reader, 15, 4, 3);
        MultiLayerNetwork network = ModelsM21.ready(Doubles.settings().seed(1).updater(new Adam(0.02)).list().layer(output(4, 3)));
        network.fit(rows, 40);
        record("flowers", load(write(Examples.asFloats(network), folder.resolve("flowers.zip"), new ArrayList<>(names))), rows);
    }

    /** A file for each sequence, of several lengths, and its one label in a file of the same name. */
    private static void waves(Path folder) throws Exception {
        Random random = new Random(5);
        CSVSequenceRecordReader features = new CSVSequenceRecordReader(), labels = new CSVSequenceRecordReader();
        Path steps = Files.createDirectories(folder.resolve("waves")), kinds = Files.createDirectories(folder.resolve("wave-labels"));
        for (int index = 0; index < 12; index++) {
            StringBuilder text = new StringBuilder();
            for (int step = 0; step < 2 + index / 3; step++) {
                text.append(random.nextInt(-20, 20) / 10.0).append(',').append(random.nextInt(-20, 20) / 10.0).append('\n');
            }
            Files.writeString(steps.resolve(index + ".csv"), text);
            Files.writeString(kinds.resolve(index + ".csv"), random.nextInt(3) + "\n");
        }
        features.initialize(new NumberedFileInputSplit(steps + "/%d.csv", 0, 11));
        labels.initialize(new NumberedFileInputSplit(kinds + "/%d.csv", 0, 11));
        MultiLayerNetwork network = seeded(ModelsM21.ready(Doubles.settings().seed(1).list().layer(lstm(2, 4)).layer(rnnOutput(4, 3))), random);
        Path model = write(network, folder.resolve("waves.zip"), new String[] {"calm", "choppy", "rough \ud83c\udf0a"});
        record("waves", load(model), new SequenceRecordReaderDataSetIterator(features, labels, 1, 3, false,
                SequenceRecordReaderDataSetIterator.AlignmentMode.ALIGN_END));
    }

    /** A regression whose predictions are scored in the labels' own units. */
    private static void prices(Path model, Path folder) throws Exception {
        String table = "area,price,rooms\n60,210000,2\n92,330000,3\n188,690000,6\n124,380000,4\n75,260000,2\n";
        CSVRecordReader reader = new CSVRecordReader(1);
        reader.initialize(new FileSplit(Files.writeString(folder.resolve("houses.csv"), table).toFile()));
        DataSet houses = new RecordReaderDataSetIterator(reader, 5, 1, 1, true).next();
        DataNormalization normalizer = ModelSerializer.restoreNormalizerFromFile(model.toFile());
        normalizer.transform(houses.getFeatures());
        INDArray prices = load(model).output(houses.getFeatures());
        normalizer.revertLabels(prices);
        RegressionEvaluation evaluation = new RegressionEvaluation();
        evaluation.eval(houses.getLabels(), prices);
        EXPECTED.put("prices", List.of(Math.round(evaluation.averagerootMeanSquaredError()), Math.round(evaluation.averageMeanAbsoluteError())));
    }

    private static DataSetIterator pictures(Path folder, int height, int width, int channels, DataNormalization normalizer) throws IOException {
        ImageRecordReader reader = new ImageRecordReader(height, width, channels, new ParentPathLabelGenerator());
        try (Stream<Path> paths = Files.walk(folder)) {
            reader.initialize(new CollectionInputSplit(paths.filter(Files::isRegularFile).sorted().map(Path::toUri).toList()));
        }
        DataSetIterator batches = new RecordReaderDataSetIterator(reader, 4, 1, reader.numLabels());
        batches.setPreProcessor(normalizer);
        return batches;
    }

    private static void record(String name, MultiLayerNetwork network, DataSetIterator batches) {
        List<DataSet> all = new ArrayList<>();
        batches.reset();
        batches.forEachRemaining(all::add);
        record(name, network, all);
    }

    /** The scores of each example, or of each sequence's last step, and the evaluation of all. */
    private static void record(String name, MultiLayerNetwork network, List<DataSet> batches) {
        Evaluation evaluation = new Evaluation(null, 2);
        List<Double> scores = new ArrayList<>();
        for (DataSet batch : batches) {
            INDArray output = network.output(batch.getFeatures().castTo(DataType.DOUBLE));
            evaluation.eval(batch.getLabels().castTo(DataType.DOUBLE), output, batch.getLabelsMaskArray());
            scores.addAll(rounded(output.rank() == 3 ? output.slice(output.size(2) - 1, 2) : output));
        }
        Map<String, Object> figures = new LinkedHashMap<>();
        figures.put("accuracy", evaluation.accuracy());
        figures.put("top_2", evaluation.topNAccuracy());
        figures.put("f1", evaluation.f1());
        List<Integer> confusion = new ArrayList<>();
        for (int actual : evaluation.getConfusionMatrix().getClasses()) {
            evaluation.getConfusionMatrix().getClasses().forEach(it -> confusion.add(evaluation.getConfusionMatrix().getCount(actual, it)));
        }
        figures.put("confusion", confusion);
        figures.put("scores", scores);
        EXPECTED.put(name, figures);
    }

    private static List<Double> rounded(INDArray scores) {
        return Arrays.stream(scores.dup('c').ravel().toDoubleVector()).mapToObj(score -> Math.round(score * 1e6) / 1e6).toList();
    }

    private static MultiLayerNetwork seeded(MultiLayerNetwork network, Random random) {
        network.setParams(Nd4j.createFromArray(random.doubles(network.numParams(), -1, 1).toArray()));
        return Examples.asFloats(network);
    }

    /** In doubles, so that the recorded digits do not depend on the processor. */
    private static MultiLayerNetwork load(Path path) throws IOException {
        return ModelSerializer.restoreMultiLayerNetwork(path.toFile()).convertDataType(DataType.DOUBLE);
    }

    private static Path write(MultiLayerNetwork network, Path path, Object labels) throws IOException {
        File file = path.toFile();
        ModelSerializer.writeModel(network, file, false);
        if (labels != null) ModelSerializer.addObjectToFile(file, "labels", labels);
        Zips.write(path, Zips.entries(Files.readAllBytes(path)));
        return path;
    }

    private static void save(BufferedImage image, String format, Path path) throws IOException {
        Files.createDirectories(path.getParent());
        ImageIO.write(image, format, path.toFile());
    }
}
