import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.nd4j.evaluation.IEvaluation;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.evaluation.classification.EvaluationBinary;
import org.nd4j.evaluation.classification.ROC;
import org.nd4j.evaluation.classification.ROCBinary;
import org.nd4j.evaluation.classification.ROCMultiClass;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.factory.ops.NDBase;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.ops.transforms.Transforms;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** DL4J's figures for seeded batches, a line of JSON each. Its keys are those of our `to_json`. */
public class Evaluations {
    /** Every value is a whole number of these steps, so the file holds it exactly. */
    static final double STEPS = 4096;

    static final Random RANDOM = new Random(17);
    static final List<String> LINES = new ArrayList<>();

    record Batch(INDArray labels, INDArray predictions, INDArray mask) {
        Batch masked(long... shape) {
            return new Batch(labels, predictions, filled(shape, i -> RANDOM.nextInt(4) > 0 ? 1 : 0));
        }

        Batch changed(Consumer<Batch> change) {
            change.accept(this);
            return this;
        }

        /** The two halves are evaluated apart, and merged. */
        @SuppressWarnings({"rawtypes", "unchecked"})
        <T extends IEvaluation> T into(T first, T second) {
            long count = labels.size(0);
            for (int half = 0; half < 2; half++) {
                var rows = NDArrayIndex.interval(half * count / 2, (half + 1) * count / 2);
                (half == 0 ? first : second).eval(
                        labels.get(rows).dup(),
                        predictions.get(rows).dup(),
                        mask == null ? null : mask.get(rows).dup());
            }
            first.merge(second);
            return first;
        }

        Batch reversed() {
            INDArray backwards = mask == null ? null : reversed(mask, mask.rank() == labels.rank());
            return new Batch(reversed(labels, true), reversed(predictions, true), backwards);
        }

        static INDArray reversed(INDArray array, boolean hasColumns) {
            int[] axes = IntStream.range(0, array.rank()).filter(a -> a != 1 || !hasColumns).toArray();
            return new NDBase().reverse(array.dup(), axes);
        }
    }

    public static void main(String[] args) throws Exception {
        classification("five classes", oneHot(4096, 60, 5));
        classification("ties", oneHot(4, 60, 4));
        classification("two classes", oneHot(4096, 40, 2));
        classification("one column", yesOrNo(4096, 40, 1));
        classification("one column with ties", yesOrNo(4, 40, 1));
        classification("never predicted", oneHot(4096, 40, 4).changed(b -> b.predictions.getColumn(2).assign(0)));
        classification("absent", oneHot(4096, 40, 4).changed(Evaluations::withoutClass1));
        classification("class 1 never predicted", oneHot(4096, 20, 2).changed(b -> b.predictions.getColumn(1).assign(0)));
        classification("class 1 absent", oneHot(4096, 20, 2).changed(Evaluations::withoutClass1));
        classification("smoothed labels", oneHot(4096, 20, 3).changed(b -> b.labels.muli(0.625).addi(0.125)));
        classification("masked examples", oneHot(4096, 30, 3).masked(30, 1));
        classification("sequences", oneHot(4096, 6, 3, 7));
        classification("masked sequences", oneHot(4096, 6, 3, 7).masked(6, 7));
        classification("images", oneHot(4096, 2, 3, 4, 5));
        multiLabel("labels", yesOrNo(4096, 40, 3));
        multiLabel("labels with ties", yesOrNo(4, 40, 2));
        multiLabel("undefined labels", yesOrNo(4096, 20, 4).changed(b -> {
            List.of(0, 1).forEach(column -> b.predictions.getColumn(column).assign(0));
            List.of(1, 2).forEach(column -> b.labels.getColumn(column).assign(0));
        }));
        multiLabel("masked labels", yesOrNo(4096, 40, 3).masked(40, 3));
        multiLabel("labels of masked sequences", yesOrNo(4096, 6, 2, 7).masked(6, 7));
        multiLabel("labels of masked pixels", yesOrNo(4096, 2, 2, 4, 5).masked(2, 1, 4, 5));
        regression("one number", numbers(30, 1));
        regression("three numbers", numbers(30, 3));
        regression("masked numbers", numbers(30, 3).masked(30, 3));
        regression("numbers of masked sequences", numbers(6, 2, 7).masked(6, 7));
        regression("numbers of masked images", numbers(8, 2, 2, 3).masked(8));
        Files.createDirectories(Path.of(args[0]));
        Files.writeString(Path.of(args[0], "cases.jsonl"), String.join("\n", LINES) + "\n");
    }

    static void withoutClass1(Batch batch) {
        batch.labels.getColumn(0).addi(batch.labels.getColumn(1));
        batch.labels.getColumn(1).assign(0);
    }

    static INDArray filled(long[] shape, IntToDoubleFunction value) {
        int length = (int) Arrays.stream(shape).reduce(1, (a, b) -> a * b);
        return Nd4j.createFromArray(IntStream.range(0, length).mapToDouble(value).toArray()).reshape(shape);
    }

    /** Scores that lean towards the labels, in `levels` steps from 0 to 1. */
    static Batch scored(INDArray labels, int levels) {
        double[] yes = labels.dup('c').data().asDouble();
        IntToDoubleFunction score = i -> Math.rint((0.75 * RANDOM.nextDouble() + 0.25 * yes[i]) * levels) / levels;
        return new Batch(labels, filled(labels.shape(), score), null);
    }

    static Batch oneHot(int levels, long... shape) {
        INDArray draws = filled(shape, i -> RANDOM.nextDouble());
        INDArray highest = draws.max(true, 1).broadcast(shape);
        return scored(draws.eq(highest).castTo(draws.dataType()), levels);
    }

    static Batch yesOrNo(int levels, long... shape) {
        return scored(filled(shape, i -> RANDOM.nextInt(5) < 2 ? 1 : 0), levels);
    }

    static Batch numbers(long... shape) {
        INDArray labels = filled(shape, i -> RANDOM.nextInt(40000) / STEPS - 2);
        return new Batch(labels, labels.add(filled(shape, i -> RANDOM.nextInt(9000) / STEPS - 1)), null);
    }

    /**
     * DL4J ranks equal scores in the order of their examples. The mean of its areas for the batch
     * and for the batch reversed counts each tie as half. Its ROC needs labels of 0 and 1.
     */
    static double area(Batch batch, ToDoubleFunction<Batch> area) {
        Batch hard = new Batch(Transforms.round(batch.labels, true), batch.predictions, batch.mask);
        return (area.applyAsDouble(hard) + area.applyAsDouble(hard.reversed())) / 2;
    }

    static void classification(String name, Batch batch) throws Exception {
        Evaluation e = batch.into(new Evaluation(), new Evaluation());
        int count = e.getConfusion().getClasses().size();
        boolean isOneColumn = batch.labels.size(1) == 1;
        var classes = new ArrayList<Object>();
        var confusion = new ArrayList<int[]>();
        for (int i = 0; i < count; i++) {
            int c = i;
            double area = area(batch, b -> isOneColumn
                    ? b.into(new ROC(), new ROC()).calculateAUC()
                    : b.into(new ROCMultiClass(), new ROCMultiClass()).calculateAUC(c));
            classes.add(map(
                    "support", e.classCount(c), "precision", e.precision(c, Double.NaN),
                    "recall", e.recall(c, Double.NaN), "f1", e.fBeta(1, c, Double.NaN), "roc_auc", area));
            confusion.add(IntStream.range(0, count).map(p -> e.getConfusion().getCount(c, p)).toArray());
        }
        double area = area(batch, b -> count == 2
                ? b.into(new ROC(), new ROC()).calculateAUC()
                : b.into(new ROCMultiClass(), new ROCMultiClass()).calculateAverageAUC());
        double[] topN = IntStream.rangeClosed(1, (int) batch.labels.size(1))
                .mapToDouble(n -> batch.into(new Evaluation(null, n), new Evaluation(null, n)).topNAccuracy())
                .toArray();
        write(name, batch, map(
                "task", "classification", "examples", e.getNumRowCounter(), "accuracy", e.accuracy(),
                "precision", e.precision(), "recall", e.recall(), "f1", e.f1(), "roc_auc", area,
                "top_n", topN, "classes", classes, "confusion", confusion));
    }

    static void multiLabel(String name, Batch batch) throws Exception {
        EvaluationBinary e = batch.into(new EvaluationBinary(), new EvaluationBinary());
        var classes = IntStream.range(0, e.numLabels()).mapToObj(c -> map(
                "support", e.truePositives(c) + e.falseNegatives(c), "true_positives", e.truePositives(c),
                "accuracy", e.accuracy(c), "precision", e.precision(c), "recall", e.recall(c), "f1", e.f1(c),
                "roc_auc", area(batch, b -> b.into(new ROCBinary(), new ROCBinary()).calculateAUC(c))));
        write(name, batch, map(
                "task", "multi-label", "accuracy", e.averageAccuracy(), "precision", e.averagePrecision(),
                "recall", e.averageRecall(), "f1", e.averageF1(),
                "roc_auc", area(batch, b -> b.into(new ROCBinary(), new ROCBinary()).calculateAverageAuc()),
                "classes", classes.toList()));
    }

    static void regression(String name, Batch batch) throws Exception {
        // DL4J's `merge` forgets the sum of the labels, which R squared needs, so this is not merged.
        var e = new RegressionEvaluation();
        e.eval(batch.labels, batch.predictions, batch.mask);
        var columns = IntStream.range(0, e.numColumns()).mapToObj(c -> map(
                "mse", e.meanSquaredError(c), "mae", e.meanAbsoluteError(c), "rmse", e.rootMeanSquaredError(c),
                "rse", e.relativeSquaredError(c), "r2", e.rSquared(c), "correlation", e.pearsonCorrelation(c)));
        write(name, batch, map(
                "task", "regression", "mse", e.averageMeanSquaredError(), "mae", e.averageMeanAbsoluteError(),
                "rmse", e.averagerootMeanSquaredError(), "rse", e.averagerelativeSquaredError(),
                "r2", e.averageRSquared(), "correlation", e.averagePearsonCorrelation(),
                "columns", columns.toList()));
    }

    static Map<String, Object> map(Object... pairs) {
        var map = new LinkedHashMap<String, Object>();
        for (int i = 0; i < pairs.length; i += 2) {
            map.put((String) pairs[i], pairs[i + 1] instanceof Double d && d.isNaN() ? null : pairs[i + 1]);
        }
        return map;
    }

    static Object array(INDArray array, double steps) {
        if (array == null) {
            return null;
        }
        return map("shape", array.shape(), "steps", (int) steps, "values", array.dup('c').muli(steps).data().asInt());
    }

    static void write(String name, Batch batch, Object figures) throws Exception {
        double labelSteps = name.contains("number") || name.contains("smoothed") ? STEPS : 1;
        LINES.add(new ObjectMapper().writeValueAsString(map(
                "name", name, "figures", figures, "labels", array(batch.labels, labelSteps),
                "predictions", array(batch.predictions, STEPS), "mask", array(batch.mask, 1))));
    }
}
