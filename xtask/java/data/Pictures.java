import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.nio.file.Files;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import javax.imageio.ImageIO;
import org.datavec.image.loader.NativeImageLoader;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * What `NativeImageLoader` gives for each picture of a folder. It is saved there in `dl4j.zip`, as
 * "FILE HEIGHT WIDTH CHANNELS", where 0 stands for the picture's own.
 */
public class Pictures {
    /** These get every size. The pictures have 18 rows of 22 pixels, so 9 by 11 halves them. */
    static final List<String> THOROUGH =
            List.of("rgba.png", "rgb-16-bit.png", "grey.png", "one-row.png", "one-column.png", "turned-6.png", "cmyk.jpg");

    static final int[][] FOR_ALL = {{7, 13, 3}, {11, 5, 1}};
    static final int[][] FOR_SOME = {{0, 0, 0}, {9, 11, 3}, {9, 11, 1}, {25, 31, 1}, {9, 22, 1}, {23, 3, 4}, {1, 1, 3}};

    public static void main(String[] args) throws Exception {
        File[] files = new File(args[0]).listFiles(file -> file.getName().matches(".*\\.(png|jpg|bmp|gif)"));
        Arrays.sort(files);
        try (var zip = new ZipOutputStream(new FileOutputStream(new File(args[0], "dl4j.zip")))) {
            for (File file : files) {
                var settings = new ArrayList<>(List.of(FOR_ALL));
                if (THOROUGH.contains(file.getName())) {
                    settings.addAll(List.of(FOR_SOME));
                }
                for (int[] s : settings) {
                    INDArray batch = new NativeImageLoader(s[0], s[1], s[2]).asMatrix(new ByteArrayInputStream(bytes(file)));
                    INDArray pixels = batch.reshape(batch.size(1), batch.size(2), batch.size(3));
                    var entry = new ZipEntry(String.format("%s %d %d %d", file.getName(), s[0], s[1], s[2]));
                    entry.setTimeLocal(LocalDateTime.of(2000, 1, 1, 0, 0));
                    zip.putNextEntry(entry);
                    DataType dtype = file.getName().contains("16-bit") ? DataType.UINT16 : DataType.UINT8;
                    Nd4j.write(pixels.castTo(dtype), new DataOutputStream(zip));
                }
            }
        }
    }

    /** M2.1 throws on every GIF, so it is given the first frame as Java reads it, in a PNG. */
    static byte[] bytes(File file) throws Exception {
        if (!file.getName().endsWith(".gif")) {
            return Files.readAllBytes(file.toPath());
        }
        var png = new ByteArrayOutputStream();
        ImageIO.write(ImageIO.read(file), "png", png);
        return png.toByteArray();
    }
}
