import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A graph with an output for each case. It is saved with a constant `given/NAME` for each placeholder,
 * and `expected/NAME` for what each output was after loading the graph again.
 */
final class Family {
    final SameDiff sd = SameDiff.create();
    private final Random random = new Random(9);
    private final Map<String, INDArray> given = new LinkedHashMap<>();
    private final List<String> outputs = new ArrayList<>();

    /** Odd multiples of 1/16 between the bounds. */
    INDArray values(int low, int high, long... shape) {
        long count = Arrays.stream(shape).reduce(1, (a, b) -> a * b);
        double[] values = random.ints(count, 8 * low, 8 * high).mapToDouble(n -> (2 * n + 1) / 16.0).toArray();
        return Nd4j.createFromArray(values).reshape(shape);
    }

    /** A placeholder whose first size is open. */
    SDVariable input(String name, INDArray array) {
        long[] shape = array.shape().clone();
        shape[0] = -1;
        given.put(name, array);
        return sd.placeHolder(name, array.dataType(), shape);
    }

    SDVariable weights(long... shape) {
        return weights(values(-1, 1, shape));
    }

    SDVariable weights(INDArray array) {
        return sd.var("w" + sd.variables().size(), array);
    }

    SDVariable ints(int... values) {
        return sd.constant(Nd4j.createFromArray(values));
    }

    void output(String name, SDVariable result) {
        outputs.add(result.rename("case " + name).name());
    }

    /** A custom op with just these arguments, for forms that SameDiff's methods do not give. */
    void raw(String name, String op, List<SDVariable> inputs, Number... arguments) {
        output(name, raw(op, inputs, false, arguments));
    }

    SDVariable raw(String name, List<SDVariable> inputs, boolean flag, Number... arguments) {
        return raw(sd, name, inputs, List.of(inputs.get(0).dataType()), flag, arguments)[0];
    }

    static SDVariable[] raw(SameDiff sd, String name, List<SDVariable> inputs, List<DataType> results, boolean flag, Number... arguments) {
        DynamicCustomOp op = new DynamicCustomOp(name, sd, inputs.toArray(SDVariable[]::new)) {
            @Override
            public String opName() {
                return name;
            }

            @Override
            public List<DataType> calculateOutputDataTypes(List<DataType> types) {
                return results;
            }

            @Override
            public int getNumOutputs() {
                return results.size();
            }

            @Override
            public Map<String, Object> propertiesForFunction() {
                return new HashMap<>();
            }
        };
        for (Number argument : arguments) {
            if (argument instanceof Double number) op.addTArgument(number);
            else op.addIArgument(argument.longValue());
        }
        if (flag) op.addBArgument(true);
        return op.outputVariables();
    }

    void save(Path path) throws Exception {
        ByteBuffer saved = sd.asFlatBuffers(false);
        for (String name : outputs) {
            Map<String, INDArray> copies = new HashMap<>();
            given.forEach((input, array) -> copies.put(input, array.dup()));
            try {
                INDArray result = SameDiff.fromFlatBuffers(saved.duplicate()).outputSingle(copies, name);
                sd.constant("expected/" + name, rounded(result.dup('c')));
            } catch (RuntimeException error) {
                throw new IllegalStateException(name, error);
            }
        }
        given.forEach((name, array) -> sd.constant("given/" + name, array));
        Files.createDirectories(path.getParent());
        Files.write(path, bytes(sd));
    }

    static byte[] bytes(SameDiff graph) {
        ByteBuffer whole = graph.asFlatBuffers(false);
        byte[] bytes = new byte[whole.remaining()];
        whole.get(bytes);
        return bytes;
    }

    /** Doubles keep 20 binary places, since the last bits depend on the processor. */
    static INDArray rounded(INDArray array) {
        if (array.dataType() != DataType.DOUBLE || array.isEmpty()) return array;
        double[] values = Arrays.stream(array.ravel().toDoubleVector()).map(x -> Math.abs(x) < 0x1p32 ? Math.rint(x * 0x1p20) / 0x1p20 : x).toArray();
        return Nd4j.createFromArray(values).reshape(array.shape());
    }
}
