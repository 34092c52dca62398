import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;
import org.nd4j.linalg.factory.Nd4j;

/** Prints the rows of arrays, data sets, normalizers and model zips. Arguments: a folder, then paths in it. */
public final class Nd4jFiles {
    public static void main(String[] args) throws Exception {
        for (String path : Arrays.copyOfRange(args, 1, args.length)) {
            try {
                read(new Rows(path, "ND4J 1.0.0-M2.1"), "-", Files.readAllBytes(Path.of(args[0], path)));
            } catch (Exception e) {
                throw new IllegalStateException("cannot read " + path, e);
            }
        }
    }

    private static void read(Rows rows, String entry, byte[] bytes) throws Exception {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        String prefix = entry.equals("-") ? "" : entry + "/";
        if (bytes[0] == 'P' && bytes[1] == 'K') {
            ZipInputStream zip = new ZipInputStream(in);
            for (ZipEntry e = zip.getNextEntry(); e != null; e = zip.getNextEntry()) read(rows, e.getName(), zip.readAllBytes());
        } else if (entry.endsWith(".json")) {
            rows.other(entry, "not-array", "JSON configuration or evaluation");
        } else if (bytes[0] == (byte) 0xac && bytes[1] == (byte) 0xed) {
            rows.other(entry, "objects", "Java object stream");
        } else if (bytes[0] != 0) {
            // Only a data set starts with flags; the rest start with the length of a short string.
            dataSet(rows, prefix, in);
        } else if (bytes[2] == 'N') {
            normalizer(rows, prefix, NormalizerSerializer.getDefault().restore(in));
        } else {
            List<INDArray> arrays = new ArrayList<>();
            while (in.available() > 0) arrays.add(Nd4j.read(in));
            for (int i = 0; i < arrays.size(); i++) rows.array(arrays.size() == 1 ? entry : prefix + i, arrays.get(i));
        }
    }

    private static void dataSet(Rows rows, String prefix, DataInputStream in) throws Exception {
        DataSet data = new DataSet();
        data.load(in);
        rows.array(prefix + "features", data.getFeatures());
        rows.array(prefix + "labels", data.getLabels());
        rows.array(prefix + "features_mask", data.getFeaturesMaskArray());
        rows.array(prefix + "labels_mask", data.getLabelsMaskArray());
    }

    private static void normalizer(Rows rows, String prefix, Normalizer<?> normalizer) throws Exception {
        if (normalizer instanceof NormalizerStandardize n) {
            rows.array(prefix + "mean", n.getMean());
            rows.array(prefix + "std", n.getStd());
            if (n.isFitLabel()) {
                rows.array(prefix + "label_mean", n.getLabelMean());
                rows.array(prefix + "label_std", n.getLabelStd());
            }
        } else {
            NormalizerMinMaxScaler n = (NormalizerMinMaxScaler) normalizer;
            rows.array(prefix + "min", n.getMin());
            rows.array(prefix + "max", n.getMax());
            if (n.isFitLabel()) {
                rows.array(prefix + "label_min", n.getLabelMin());
                rows.array(prefix + "label_max", n.getLabelMax());
            }
        }
    }
}
