import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Collections;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.nd4j.graph.FlatArray;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.serde.base64.Nd4jBase64;
import org.nd4j.serde.binary.BinarySerde;
import org.nd4j.shade.jackson.databind.JsonDeserializer;
import org.nd4j.shade.jackson.databind.ObjectMapper;
import org.nd4j.shade.jackson.databind.module.SimpleModule;

/** The formats that every release from beta3 on reads with the same calls. */
final class Formats {
    private Formats() {}

    static void read(File file, String format, String dtype, Jobs.Found found) throws Exception {
        switch (format) {
            case "binary" -> {
                DataInputStream in = stream(file);
                while (in.available() > 0) found.next(Nd4j.read(in));
            }
            case "base64" -> found.next(Nd4jBase64.fromBase64(Files.readString(file.toPath())));
            case "binary-serde" -> found.next(BinarySerde.readFromDisk(file));
            case "flat-array" -> found.next(flatArray(file));
            case "zip" -> zip(file, found);
            case "dataset" -> dataSet(file, found);
            case "multi-dataset" -> multiDataSet(file, found);
            case "normalizer" -> Normalizers.read(file, found);
            default -> throw new AssertionError("no reader for " + format);
        }
    }

    static DataInputStream stream(File file) throws Exception {
        return new DataInputStream(new ByteArrayInputStream(Files.readAllBytes(file.toPath())));
    }

    static INDArray flatArray(File file) throws Exception {
        return Nd4j.createFromFlatArray(FlatArray.getRootAsFlatArray(ByteBuffer.wrap(Files.readAllBytes(file.toPath()))));
    }

    static INDArray json(File file, JsonDeserializer<INDArray> deserializer) throws Exception {
        SimpleModule module = new SimpleModule().addDeserializer(INDArray.class, deserializer);
        return new ObjectMapper().registerModule(module).readValue(file, INDArray.class);
    }

    private static void zip(File file, Jobs.Found found) throws Exception {
        try (ZipFile zip = new ZipFile(file)) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                found.add(entry.getName(), Nd4j.read(new DataInputStream(zip.getInputStream(entry))));
            }
        }
    }

    private static void dataSet(File file, Jobs.Found found) {
        DataSet data = new DataSet();
        data.load(file);
        found.add("features", data.getFeatures());
        found.add("labels", data.getLabels());
        found.add("features_mask", data.getFeaturesMaskArray());
        found.add("labels_mask", data.getLabelsMaskArray());
        List<String> names = data.getLabelNamesList();
        if (!names.isEmpty()) found.add("label_names", "utf8", new long[] {names.size()}, names);
    }

    private static void multiDataSet(File file, Jobs.Found found) throws Exception {
        // ND4J knows its own stand-in for a missing mask only on a thread that has saved one.
        INDArray[] one = {Nd4j.ones(1, 1)}, missing = {null};
        new MultiDataSet(one, one, missing, missing).save(OutputStream.nullOutputStream());

        MultiDataSet data = new MultiDataSet();
        data.load(file);
        String[] names = {"features_", "labels_", "features_mask_", "labels_mask_"};
        INDArray[][] parts = {data.getFeatures(), data.getLabels(), data.getFeaturesMaskArrays(), data.getLabelsMaskArrays()};
        for (int part = 0; part < parts.length; part++) {
            for (int i = 0; parts[part] != null && i < parts[part].length; i++) found.add(names[part] + i, parts[part][i]);
        }
    }
}
