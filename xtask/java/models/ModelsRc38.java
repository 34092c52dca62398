import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * Writes the models of DL4J 0.4-rc3.8 into the folder given. That release is too old for Suite, and has no
 * zips: each case holds the configuration and the parameters that it saved as two files.
 */
public final class ModelsRc38 {
    private static final Map<String, byte[]> CASES = new LinkedHashMap<>();
    private static final Forms FORMS = new Forms();

    public static void main(String[] args) throws IOException {
        Nd4j.dtype = DataBuffer.Type.DOUBLE;
        Nd4j.factory().setDType(DataBuffer.Type.DOUBLE);
        add("dense", new int[] {3, 5}, Map.of(), dense(5, 4), output(4, 2));
        add("conv", new int[] {2, 3, 6, 5}, Map.of(1, new CnnToFeedForwardPreProcessor(4, 4, 4)),
                conv(3, 4, 3, 2).build(), output(64, 2));
        add("conv-strided-padded", new int[] {2, 2, 7, 6}, Map.of(1, new CnnToFeedForwardPreProcessor(4, 7, 3)),
                conv(2, 3, 3, 2).stride(2, 1).padding(1, 1).build(), output(84, 2));
        for (SubsamplingLayer.PoolingType type : new SubsamplingLayer.PoolingType[] {
            SubsamplingLayer.PoolingType.MAX, SubsamplingLayer.PoolingType.AVG}) {
            add("lenet-" + type.name().toLowerCase(), new int[] {2, 2 * 8 * 10},
                    Map.of(0, new FeedForwardToCnnPreProcessor(8, 10, 2), 3, new CnnToFeedForwardPreProcessor(2, 3, 4)),
                    conv(2, 3, 3, 3).build(), new SubsamplingLayer.Builder(type, new int[] {2, 2}, new int[] {2, 2}).build(),
                    conv(3, 4, 2, 2).build(), output(24, 2));
        }
        add("reshape", new int[] {2, 24},
                Map.of(0, new ReshapePreProcessor(new int[] {2, 24}, new int[] {2, 2, 3, 4}),
                        1, new CnnToFeedForwardPreProcessor(2, 3, 3)),
                conv(2, 3, 2, 2).build(), output(18, 2));
        add("autoencoder", new int[] {3, 5}, Map.of(),
                new AutoEncoder.Builder().nIn(5).nOut(4).activation("sigmoid").build(), output(4, 2));
        add("lstm", new int[] {3, 2, 5}, Map.of(), new GravesLSTM.Builder().nIn(2).nOut(4).activation("tanh").build(),
                new RnnOutputLayer.Builder(LossFunction.MCXENT).nIn(4).nOut(3).activation("softmax").build());
        add("images-as-steps", new int[] {3, 2, 3, 4}, Map.of(1, new CnnToRnnPreProcessor(2, 3, 3)), conv(2, 3, 2, 2).build(),
                new RnnOutputLayer.Builder(LossFunction.MSE).nIn(18).nOut(2).activation("identity").build());
        Zips.write(Path.of(args[0], "0.4-rc3.8.zip"), CASES);
        FORMS.write(Path.of(args[0], "0.4-rc3.8.zip"));
    }

    private static Layer dense(int in, int out) {
        return new DenseLayer.Builder().nIn(in).nOut(out).activation("tanh").build();
    }

    private static Layer output(int in, int out) {
        return new OutputLayer.Builder(LossFunction.MSE).nIn(in).nOut(out).activation("identity").build();
    }

    private static ConvolutionLayer.Builder conv(int in, int out, int... kernel) {
        return new ConvolutionLayer.Builder(kernel).nIn(in).nOut(out).activation("tanh");
    }

    private static void add(String name, int[] shape, Map<Integer, InputPreProcessor> preprocessors, Layer... layers)
            throws IOException {
        NeuralNetConfiguration.ListBuilder list = new NeuralNetConfiguration.Builder().seed(1).list(layers.length);
        for (int i = 0; i < layers.length; i++) list.layer(i, layers[i]);
        preprocessors.forEach(list::inputPreProcessor);
        MultiLayerConfiguration configuration = list.pretrain(false).backprop(true).build();
        String json = configuration.toJson();
        FORMS.yaml(name, configuration.toYaml());
        MultiLayerNetwork network = new MultiLayerNetwork(configuration);
        network.init();
        Random random = new Random(name.hashCode());
        INDArray parameters = values(random, 0.75, 1, network.params().length());
        network.setParams(parameters.dup());
        FORMS.object(name, network);
        INDArray input = values(random, 1.5, shape);

        Map<String, byte[]> entries = new LinkedHashMap<>();
        entries.put("configuration.json", json.getBytes(StandardCharsets.UTF_8));
        entries.put("coefficients.bin", Zips.bytes(parameters));
        entries.put("test/input_0", Zips.bytes(input));
        for (int i = 0; i < layers.length; i++) {
            for (String key : network.getLayer(i).conf().variables()) {
                // The visible bias is not among the saved parameters.
                if (key.equals("vb")) continue;
                entries.put("test/parameter/" + i + "_" + key, Zips.bytes(rounded(network.getLayer(i).getParam(key))));
            }
        }
        entries.put("test/output_0", Zips.bytes(rounded(network.output(input.dup(), false))));
        CASES.put(name + ".zip", Zips.stored(entries));
    }

    private static INDArray values(Random random, double bound, int... shape) {
        int count = IntStream.of(shape).reduce(1, (a, b) -> a * b);
        return Nd4j.create(random.ints(count, 1, (int) (bound * 64) + 1)
                .mapToDouble(n -> (random.nextBoolean() ? n : -n) / 64.0).toArray(), shape, 'c');
    }

    /** A row-major copy, to 24 binary places. */
    private static INDArray rounded(INDArray array) {
        int[] shape = array.shape();
        double[] values = new double[array.length()];
        for (int i = 0; i < values.length; i++) {
            int[] index = new int[shape.length];
            for (int axis = shape.length - 1, rest = i; axis >= 0; rest /= shape[axis--]) index[axis] = rest % shape[axis];
            values[i] = Math.rint(array.getDouble(index) * 0x1p24) / 0x1p24 + 0.0;
        }
        return Nd4j.create(values, shape, 'c');
    }
}
