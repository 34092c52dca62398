import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A small model, its inputs, and what DL4J makes of them after saving and loading it. */
final class Case {
    /** For three sequences of five steps: one whole, one short, and one with gaps. */
    private static final double[] STEPS = {1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 0, 1, 0};

    final Map<Integer, InputPreProcessor> preprocessors = new LinkedHashMap<>();
    private final Function<Case, Model> builder;
    private final Random random;
    private final List<INDArray> inputs = new ArrayList<>();
    private final List<INDArray> masks = new ArrayList<>();
    private final Map<String, INDArray> extras = new LinkedHashMap<>();
    private BiConsumer<INDArray, Map<String, INDArray>> decoder = (output, arrays) -> {};
    private boolean keepsEveryLayer;

    Case(String name, Function<Case, Model> builder) {
        this.builder = builder;
        this.random = new Random(name.hashCode());
    }

    Case before(int layer, InputPreProcessor preprocessor) {
        preprocessors.put(layer, preprocessor);
        return this;
    }

    Case input(int... shape) {
        return inputUpTo(1.5, shape);
    }

    Case inputUpTo(double bound, int... shape) {
        return input(Api.create(Dtype.F64, shape, values(length(shape), bound)));
    }

    Case input(INDArray values) {
        inputs.add(values);
        masks.add(null);
        return this;
    }

    Case indices(int count, int... shape) {
        return input(Api.create(Dtype.F64, shape, random.ints(length(shape), 0, count).asDoubleStream().toArray()));
    }

    /** Masks the last input, which has three sequences of five steps. */
    Case masked() {
        return mask(new int[] {3, 5}, STEPS);
    }

    Case mask(int[] shape, double... values) {
        masks.set(masks.size() - 1, Api.create(Dtype.F64, shape, values));
        return this;
    }

    /** Records each layer's result too. */
    Case everyLayer() {
        keepsEveryLayer = true;
        return this;
    }

    /** Records what `decoder` makes of the first output. */
    Case decoded(BiConsumer<INDArray, Map<String, INDArray>> decoder) {
        this.decoder = decoder;
        return this;
    }

    Model build() {
        Model model = builder.apply(this);
        randomize(model);
        return model;
    }

    /** The model's zip, with the test's arrays added under `test/`. */
    byte[] record(Model model, boolean runs) throws IOException {
        byte[] saved = save(model, false);
        Map<String, INDArray> arrays = new LinkedHashMap<>();
        for (int i = 0; i < inputs.size(); i++) {
            arrays.put("input_" + i, inputs.get(i));
            if (masks.get(i) != null) arrays.put("mask_" + i, masks.get(i));
        }
        model.paramTable().forEach((name, values) -> arrays.put("parameter/" + name, values));
        if (runs) {
            List<INDArray> outputs = model instanceof ComputationGraph
                    ? run(ModelSerializer.restoreComputationGraph(new ByteArrayInputStream(saved)))
                    : run(ModelSerializer.restoreMultiLayerNetwork(new ByteArrayInputStream(saved)));
            for (int i = 0; i < outputs.size(); i++) arrays.put("output_" + i, outputs.get(i));
            decoder.accept(outputs.get(0), extras);
        }
        arrays.putAll(extras);
        Map<String, byte[]> entries = Zips.entries(saved);
        for (Map.Entry<String, INDArray> array : arrays.entrySet()) {
            entries.put("test/" + array.getKey(), Zips.bytes(rounded(array.getValue())));
        }
        return Zips.stored(entries);
    }

    static byte[] save(Model model, boolean withUpdater) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        ModelSerializer.writeModel(model, bytes, withUpdater);
        return bytes.toByteArray();
    }

    // Many layers overwrite their input, so each run gets copies.
    private static INDArray[] copies(List<INDArray> arrays) {
        return arrays.stream().map(array -> array == null ? null : array.dup()).toArray(INDArray[]::new);
    }

    private List<INDArray> run(MultiLayerNetwork network) {
        if (keepsEveryLayer) {
            List<INDArray> results = network.feedForward(copies(inputs)[0], false);
            for (int i = 1; i < results.size(); i++) extras.put("activation/" + (i - 1), results.get(i).dup());
        }
        return List.of(network.output(copies(inputs)[0], false, copies(masks)[0], null));
    }

    private List<INDArray> run(ComputationGraph graph) {
        if (masks.stream().anyMatch(mask -> mask != null)) graph.setLayerMaskArrays(copies(masks), null);
        Map<String, INDArray> results = graph.feedForward(copies(inputs), false);
        if (keepsEveryLayer) {
            graph.getConfiguration().getVertices().keySet().stream().sorted().filter(results::containsKey)
                    .forEach(name -> extras.put("activation/" + name, results.get(name)));
        }
        return graph.getConfiguration().getNetworkOutputs().stream().map(results::get).toList();
    }

    /** DL4J starts biases at zero, where leaving them out would go unnoticed. */
    private void randomize(Model model) {
        if (model.paramTable().isEmpty()) return;
        // `numParams` leaves out those of an attention vertex.
        int count = (int) model.params().length();
        model.setParams(Api.create(Dtype.F64, new int[] {1, count}, values(count, 0.75)));
        model.paramTable().forEach((name, values) -> {
            if (name.endsWith("_var")) values.addi(1.0);
        });
    }

    /** Multiples of 1/64 other than 0, which every float type holds exactly and which compress well. */
    private double[] values(int count, double bound) {
        return random.ints(count, 1, (int) (bound * 64) + 1).mapToDouble(n -> (random.nextBoolean() ? n : -n) / 64.0).toArray();
    }

    private static int length(int[] shape) {
        return IntStream.of(shape).reduce(1, (a, b) -> a * b);
    }

    /** To 24 binary places, since the last bits of a result depend on the processor. */
    static INDArray rounded(INDArray array) {
        int[] shape = array.rank() == 0 ? new int[] {1}
                : IntStream.range(0, array.rank()).map(axis -> (int) array.size(axis)).toArray();
        INDArray dense = array.dup('c');
        double[] values = IntStream.range(0, length(shape))
                .mapToDouble(i -> Math.rint(dense.data().getDouble(i) * 0x1p24) / 0x1p24 + 0.0).toArray();
        return Api.create(Dtype.F64, shape, values);
    }
}
