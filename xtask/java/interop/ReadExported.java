import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Loads exported minibatches from streams, as dl4j-spark does, and prints the rows of each as JSON. */
public class ReadExported {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            Map<String, Object> found = new HashMap<>();
            try (InputStream stream = new FileInputStream(path)) {
                if (new File(path).getName().startsWith("mds_")) {
                    MultiDataSet data = new MultiDataSet();
                    data.load(stream);
                    found.put("rows", rows(Stream.concat(Arrays.stream(data.getFeatures()), Arrays.stream(data.getLabels()))));
                } else {
                    DataSet data = new DataSet();
                    data.load(stream);
                    found.put("rows", rows(Stream.of(data.getFeatures(), data.getLabels())));
                    found.put("names", data.getLabelNamesList());
                }
            }
            System.out.println("> " + new ObjectMapper().writeValueAsString(found));
        }
    }

    private static double[][] rows(Stream<INDArray> arrays) {
        return Nd4j.hstack(arrays.map(it -> it.castTo(DataType.DOUBLE)).toArray(INDArray[]::new)).toDoubleMatrix();
    }
}
