import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.ActivationReLU;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.ImagePreProcessingScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.ops.transforms.Transforms;

/** The small models that the examples and the command's tests run. */
final class Examples extends Parts {
    private static final int SIDE = 28;
    /** Each digit as seven rows of five pixels. */
    private static final int[][] FONT = {
        {14, 17, 17, 17, 17, 17, 14}, {4, 12, 4, 4, 4, 4, 14}, {14, 17, 1, 2, 4, 8, 31}, {30, 1, 1, 14, 1, 1, 30},
                {2, 6, 10, 18, 31, 2, 2},
        {31, 16, 30, 1, 1, 17, 14}, {6, 8, 16, 30, 17, 17, 14}, {31, 1, 2, 4, 8, 8, 8}, {14, 17, 17, 14, 17, 17, 14},
                {14, 17, 17, 15, 1, 2, 12}};
    private static final String ALPHABET = " .abcdefghijklmnopqrstuvwxyz";
    private static final String TEXT = "the quick brown fox jumps over the lazy dog. pack my box with five dozen liquor jugs. ";

    static void write(Path folder) throws IOException {
        digits(folder.resolve("digits"));
        letters(folder.resolve("letters"));
        custom(folder.resolve("custom"));
        prices(folder.resolve("prices"));
    }

    private static void digits(Path folder) throws IOException {
        MultiLayerNetwork network = ModelsM21.ready(Doubles.settings().seed(1).updater(new Adam(3e-3)).list()
                .layer(conv(1, 6, 5, 5).activation(Activation.RELU).build())
                .layer(new SubsamplingLayer.Builder().kernelSize(2, 2).stride(2, 2).build())
                .layer(conv(6, 8, 5, 5).activation(Activation.RELU).build())
                .layer(new SubsamplingLayer.Builder().kernelSize(2, 2).stride(2, 2).build())
                .layer(dense(128, 32, new ActivationReLU())).layer(output(32, 10))
                .setInputType(InputType.convolutionalFlat(SIDE, SIDE, 1)));
        Random random = new Random(1);
        for (int step = 0; step < 400; step++) network.fit(drawn(30, random).div(255), Nd4j.tile(Nd4j.eye(10), 3, 1));

        Path path = Files.createDirectories(folder).resolve("lenet.zip");
        ModelSerializer.writeModel(asFloats(network), path.toFile(), false);
        ModelSerializer.addNormalizerToModel(path.toFile(), new ImagePreProcessingScaler());
        Zips.write(path, Zips.entries(Files.readAllBytes(path)));
        INDArray images = drawn(10, random);
        Files.write(folder.resolve("images.bin"), Zips.bytes(images.castTo(DataType.UBYTE)));
        Files.write(folder.resolve("scores.bin"), Zips.bytes(Case.rounded(network.output(images.div(255)))));
    }

    /** The digits 0, 1, 2 and so on as rows of pixels, each with its own place, size, slant and ink. */
    static INDArray drawn(int count, Random random) {
        double[] pixels = new double[count * SIDE * SIDE];
        for (int image = 0; image < count; image++) {
            double width = random.nextDouble(2.2, 3.2), height = random.nextDouble(2.4, 3.1),
                    slant = random.nextDouble(-0.2, 0.2);
            double middleX = random.nextDouble(12, 16), middleY = random.nextDouble(12, 16);
            for (int pixel = 0; pixel < SIDE * SIDE; pixel++) {
                double y = pixel / SIDE - middleY, x = pixel % SIDE - middleX + slant * y;
                int row = (int) Math.floor(y / height + 3.5), column = (int) Math.floor(x / width + 2.5);
                boolean isInked = row >= 0 && row < 7 && column >= 0 && column < 5
                        && (FONT[image % 10][row] >> (4 - column) & 1) == 1;
                pixels[image * SIDE * SIDE + pixel] = isInked ? random.nextInt(160, 256) : 0;
            }
        }
        return Api.create(Dtype.F64, new int[] {count, SIDE * SIDE}, pixels);
    }

    private static void letters(Path folder) throws IOException {
        int letters = ALPHABET.length(), sequences = 16, steps = 30;
        MultiLayerNetwork network = ModelsM21.ready(Doubles.settings().seed(1).updater(new Adam(2e-2)).list()
                .layer(LayersSince091.graves(letters, 32, Activation.TANH)).layer(rnnOutput(32, letters)));
        Random random = new Random(1);
        for (int step = 0; step < 200; step++) {
            INDArray given = Nd4j.zeros(sequences, letters, steps), next = given.dup();
            for (int sequence = 0; sequence < sequences; sequence++) {
                String part = TEXT.repeat(2).substring(random.nextInt(TEXT.length()));
                for (int t = 0; t < steps; t++) {
                    given.putScalar(sequence, ALPHABET.indexOf(part.charAt(t)), t, 1);
                    next.putScalar(sequence, ALPHABET.indexOf(part.charAt(t + 1)), t, 1);
                }
            }
            network.fit(given, next);
        }
        Zips.write(folder.resolve("lstm.zip"), Zips.entries(Case.save(asFloats(network), false)));
        Files.writeString(folder.resolve("alphabet.txt"), ALPHABET);
    }

    /** Also rounds `network`'s own parameters, whose last bits depend on the processor. */
    static MultiLayerNetwork asFloats(MultiLayerNetwork network) {
        network.setParams(Transforms.round(network.params().mul(256)).div(256).add(0.0));
        return network.convertDataType(DataType.FLOAT);
    }

    /** A regression whose normalizer was fitted on the labels too, with updater state and a user's object. */
    private static void prices(Path folder) throws IOException {
        MultiLayerNetwork network = ModelsM21.ready(Doubles.settings().seed(1).updater(new Adam()).list().layer(dense(2, 3))
                .layer(new OutputLayer.Builder(LossFunction.MSE).nIn(3).nOut(1).activation(Activation.IDENTITY).build()));
        network.setParams(Nd4j.createFromArray(new Random(1).doubles(network.numParams(), -1, 1).toArray()));
        network = asFloats(network);
        INDArray moments = network.getUpdater().getStateViewArray();
        moments.assign(Nd4j.arange(moments.length()).reshape(moments.shape()).div(64));
        INDArray houses = Nd4j.createFromArray(new float[][] {{60, 2}, {92, 3}, {188, 6}, {124, 4}});
        NormalizerMinMaxScaler normalizer = new NormalizerMinMaxScaler(-1, 1);
        normalizer.fitLabel(true);
        normalizer.fit(new DataSet(houses.dup(), Nd4j.createFromArray(new float[][] {{2e5f}, {3e5f}, {7e5f}, {4e5f}})));

        Path path = Files.createDirectories(folder).resolve("prices.zip");
        ModelSerializer.writeModel(network, path.toFile(), true);
        ModelSerializer.addNormalizerToModel(path.toFile(), normalizer);
        ModelSerializer.addObjectToFile(path.toFile(), "currency", "EUR");
        Zips.write(path, Zips.entries(Files.readAllBytes(path)));
        Files.write(folder.resolve("houses.bin"), Zips.bytes(houses));
        normalizer.transform(houses);
        INDArray prices = network.convertDataType(DataType.DOUBLE).output(houses);
        normalizer.revertLabels(prices);
        Files.write(folder.resolve("prices.bin"), Zips.bytes(Transforms.round(prices)));
    }

    private static void custom(Path folder) throws IOException {
        Snake snake = new Snake();
        snake.setNIn(3);
        snake.setNOut(4);
        snake.frequency = 2.5;
        MultiLayerNetwork network = ModelsM21.ready(Doubles.settings().seed(1).updater(new Adam()).list().layer(dense(2, 3))
                .layer(snake).layer(output(4, 3)));
        Random random = new Random(1);
        network.setParams(Case.rounded(Nd4j.createFromArray(random.doubles(network.numParams(), -1, 1).toArray())));
        INDArray moments = network.getUpdater().getStateViewArray();
        moments.assign(Nd4j.arange(moments.length()).reshape(moments.shape()));
        network.setIterationCount(30);
        network.setEpochCount(2);

        Map<String, byte[]> entries = Zips.entries(Case.save(network, true));
        Zips.write(folder.resolve("snake.zip"), entries);
        INDArray input = Case.rounded(Api.create(Dtype.F64, new int[] {4, 2}, random.doubles(8, -2, 2).toArray()));
        MultiLayerNetwork loaded = ModelSerializer.restoreMultiLayerNetwork(new ByteArrayInputStream(Zips.stored(entries)));
        Files.write(folder.resolve("input.bin"), Zips.bytes(input));
        Files.write(folder.resolve("output.bin"), Zips.bytes(Case.rounded(loaded.output(input.dup()))));
    }
}
