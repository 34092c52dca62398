import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ClassUtils;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The random choices that make up one case of a method such as `math.abs`. */
final class Draw {
    final SameDiff sd = SameDiff.create();
    final String method;
    /** The dtype of this case's floats. */
    DataType real;
    final Map<String, INDArray> fed = new LinkedHashMap<>();
    /**
     * Where M2.1 throws or is wrong: the same results by other ops, which it gets right. The file of the
     * case has both, and we run only the method's own.
     */
    SDVariable[] oracle;
    private final Random random;

    Draw(String method, long seed, boolean isDouble) {
        this.method = method;
        random = new Random(seed);
        random.nextLong();
        real = isDouble || chance() ? DataType.DOUBLE : DataType.FLOAT;
    }

    boolean is(String names) {
        return Arrays.asList(names.split(" ")).contains(method.substring(method.indexOf('.') + 1));
    }

    /** From `low` to `high`, with both. */
    int integer(int low, int high) {
        return low + random.nextInt(high - low + 1);
    }

    boolean chance() {
        return random.nextBoolean();
    }

    @SafeVarargs
    final <T> T pick(T... options) {
        return options[random.nextInt(options.length)];
    }

    /** An odd multiple of 1/16, so that it is exact in any float, and never a threshold. */
    double number(int low, int high) {
        return (2 * integer(8 * low, 8 * high - 1) + 1) / 16.0;
    }

    DataType whole() {
        return pick(DataType.INT, DataType.LONG);
    }

    DataType numeric() {
        return chance() ? real : whole();
    }

    long[] shape(int least, int most) {
        return random.longs(integer(least, most), 1, 5).toArray();
    }

    /** As `shape`, but no axis has fewer than two places. */
    long[] wide(int least, int most) {
        return random.longs(integer(least, most), 2, 5).toArray();
    }

    /** A shape that broadcasts to this one. */
    long[] partOf(long[] shape) {
        return Arrays.stream(shape).skip(integer(0, shape.length - 1)).map(size -> integer(0, 3) == 0 ? 1 : size).toArray();
    }

    int[] permutation(int count) {
        List<Integer> all = new ArrayList<>(IntStream.range(0, count).boxed().toList());
        Collections.shuffle(all, random);
        return all.stream().mapToInt(Integer::intValue).toArray();
    }

    /** At least one, in ascending order. */
    int[] axes(int rank) {
        return Arrays.stream(permutation(rank)).limit(integer(1, rank)).sorted().toArray();
    }

    static long[] join(long[] first, long... rest) {
        long[] all = Arrays.copyOf(first, first.length + rest.length);
        System.arraycopy(rest, 0, all, first.length, rest.length);
        return all;
    }

    static INDArray array(DataType dtype, long[] shape, DoubleSupplier values) {
        double[] all = new double[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        Arrays.setAll(all, at -> values.getAsDouble());
        return (shape.length == 0 ? Nd4j.scalar(all[0]) : Nd4j.createFromArray(all).reshape(shape)).castTo(dtype);
    }

    /** A constant, or a placeholder that may leave its first size open. */
    SDVariable given(INDArray array) {
        String name = "x" + sd.variables().size();
        if (array.rank() == 0 || integer(0, 2) == 0) return sd.constant(name, array);
        long[] shape = array.shape().clone();
        if (chance()) shape[0] = -1;
        fed.put(name, array);
        return sd.placeHolder(name, array.dataType(), shape);
    }

    /** Integers reach `high` too. */
    SDVariable between(DataType dtype, int low, int high, long... shape) {
        return given(array(dtype, shape, () -> dtype.isFPType() ? number(low, high) : integer(low, high)));
    }

    SDVariable of(DataType dtype, long... shape) {
        return dtype == DataType.BOOL ? between(dtype, 0, 1, shape) : between(dtype, dtype.isSigned() ? -4 : 0, 4, shape);
    }

    SDVariable reals(long... shape) {
        return of(real, shape);
    }

    /** From -1 to 1. */
    SDVariable small(long... shape) {
        return between(real, -1, 1, shape);
    }

    /** No two have the same magnitude. */
    SDVariable distinct(long... shape) {
        var order = Arrays.stream(permutation((int) Arrays.stream(shape).reduce(1, (a, b) -> a * b))).iterator();
        return given(array(real, shape, () -> (order.nextInt() + 0.5) / 8 * (chance() ? 1 : -1)));
    }

    SDVariable ints(int... values) {
        return sd.constant(Nd4j.createFromArray(values));
    }

    SDVariable longs(long... values) {
        return sd.constant(Nd4j.createFromArray(values));
    }

    SDVariable[] several(int count, long... shape) {
        return IntStream.range(0, count).mapToObj(at -> reals(shape)).toArray(SDVariable[]::new);
    }

    void expect(SDVariable... results) {
        oracle = results;
    }

    /** Calls the overload of the case's method that takes these arguments. Arrays stand for varargs. */
    Object call(Object... arguments) throws Exception {
        String[] parts = method.split("\\.");
        Object owner = parts[0].equals("base") ? sd : SameDiff.class.getField(parts[0]).get(sd);
        for (Method candidate : owner.getClass().getMethods()) {
            Class<?>[] types = candidate.getParameterTypes();
            boolean fits = candidate.getName().equals(parts[1]) && types.length == arguments.length;
            for (int at = 0; fits && at < types.length; at++) {
                Class<?> type = ClassUtils.primitiveToWrapper(types[at]);
                fits = arguments[at] == null ? type == SDVariable.class : type.isInstance(arguments[at]);
            }
            try {
                if (fits) return candidate.invoke(owner, arguments);
            } catch (InvocationTargetException error) {
                throw (Exception) error.getCause();
            }
        }
        throw new NoSuchMethodError(method + Arrays.toString(arguments));
    }
}
