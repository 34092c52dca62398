import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The other forms of a release's cases: the configuration as YAML, and the network as a Java object. */
final class Forms {
    private final Map<String, byte[]> entries = new LinkedHashMap<>();

    void yaml(String name, String yaml) {
        entries.put(name + ".yaml", yaml.getBytes(StandardCharsets.UTF_8));
    }

    void object(String name, Object object) throws IOException {
        entries.put(name + ".ser", serialized(object));
    }

    void array(String name, INDArray array) throws IOException {
        entries.put(name + ".bin", Zips.bytes(array));
    }

    /** They are much alike, so they are compressed as one. */
    void write(Path cases) throws IOException {
        Zips.write(cases.resolveSibling("forms").resolve(cases.getFileName()), Map.of("forms.zip", Zips.stored(entries)));
    }

    static byte[] serialized(Object object) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(object);
        }
        byte[] stream = bytes.toByteArray();
        clearTimes(stream);
        return stream;
    }

    /** From beta3 on a network is a zip, cut into blocks, and its entries have the present time. */
    private static void clearTimes(byte[] stream) {
        String text = new String(stream, StandardCharsets.ISO_8859_1);
        for (int start = text.indexOf("PK\3\4"); start >= 0; start = text.indexOf("PK\3\4", start)) {
            List<Integer> places = new ArrayList<>();
            StringBuilder zip = new StringBuilder();
            ByteBuffer blocks = ByteBuffer.wrap(stream).position(start - 5);
            for (int tag = blocks.get(); tag == 0x77 || tag == 0x7a; tag = blocks.get()) {
                for (int left = tag == 0x77 ? blocks.get() & 0xff : blocks.getInt(); left > 0; left--) {
                    places.add(blocks.position());
                    zip.append((char) (blocks.get() & 0xff));
                }
            }
            Map.of("PK\3\4", 10, "PK\1\2", 12).forEach((header, offset) -> {
                for (int at = zip.indexOf(header); at >= 0; at = zip.indexOf(header, at + 1)) {
                    for (int i = 0; i < 4; i++) stream[places.get(at + offset + i)] = (byte) (i == 2 ? 0x21 : 0);
                }
            });
            start = blocks.position();
        }
    }
}
