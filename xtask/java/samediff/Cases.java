import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Random cases of each method of SameDiff's namespaces: `Cases FOLDER SEED COUNT [METHOD...]`.
 *
 * <p>`METHOD-N.fb` is a saved graph. It has a constant `given/NAME` for each placeholder, and `expected/NAME`
 * for each output. If SameDiff fails, `METHOD-N.error` says why, and a new run goes on with the next case.
 * `methods` lists all that the jar has. The seed 0 is for fixtures, and keeps to doubles where it can.
 */
public final class Cases {
    /** Adds the method's op to the graph, and gives one variable or an array of them. */
    interface Generator {
        Object build(Draw d) throws Exception;
    }

    private static final Map<String, Generator> GENERATORS = new TreeMap<>();

    static void add(String namespace, String methods, Generator generator) {
        for (String method : methods.split(" ")) GENERATORS.put(namespace + "." + method, generator);
    }

    static {
        ElementCases.register();
        ReductionCases.register();
        ShapeCases.register();
        LayerCases.register();
        WindowCases.register();
    }

    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[0]);
        long seed = Long.parseLong(args[1]);
        Files.createDirectories(folder);
        Files.write(folder.resolve("methods"), methods());
        for (String method : args.length > 3 ? List.of(args).subList(3, args.length) : GENERATORS.keySet()) {
            for (int number = 0; number < Integer.parseInt(args[2]); number++) {
                String name = method + "-" + number;
                Path graph = folder.resolve(name + ".fb"), error = folder.resolve(name + ".error");
                if (Files.exists(graph) || Files.exists(error)) continue;
                Files.writeString(error, "it killed the JVM");
                try {
                    Files.write(graph, graph(method, name, seed));
                    Files.delete(error);
                } catch (Exception thrown) {
                    Throwable cause = thrown;
                    while (cause.getCause() != null) cause = cause.getCause();
                    Files.writeString(error, cause.toString());
                }
            }
        }
    }

    private static TreeSet<String> methods() throws ClassNotFoundException {
        TreeSet<String> names = new TreeSet<>();
        for (String name : "BaseOps Math NN CNN RNN Loss Image Linalg Bitwise Random".split(" ")) {
            for (Method method : Class.forName("org.nd4j.autodiff.samediff.ops.SD" + name).getMethods()) {
                String namespace = name.replace("Ops", "").toLowerCase(Locale.ROOT);
                if (method.getDeclaringClass() != Object.class) names.add(namespace + "." + method.getName());
            }
        }
        return names;
    }

    /** The results come from a twin of the graph, since a run may change constants and M2.1 cannot load all that it saves. */
    private static byte[] graph(String method, String name, long seed) throws Exception {
        Draw run = new Draw(method, seed << 32 ^ name.hashCode(), seed == 0), saved = new Draw(method, seed << 32 ^ name.hashCode(), seed == 0);
        List<String> outputs = names(GENERATORS.get(method).build(run));
        List<String> wanted = run.oracle == null ? outputs : names(run.oracle);
        Map<String, INDArray> results = run.sd.output(run.fed, wanted);
        outputs = names(GENERATORS.get(method).build(saved));
        for (int at = 0; at < outputs.size(); at++) {
            saved.sd.constant("expected/" + outputs.get(at), Family.rounded(results.get(wanted.get(at)).dup('c')));
        }
        saved.fed.forEach((input, array) -> saved.sd.constant("given/" + input, array));
        return Family.bytes(saved.sd);
    }

    private static List<String> names(Object built) {
        return built instanceof SDVariable one ? List.of(one.name()) : Arrays.stream((SDVariable[]) built).map(SDVariable::name).toList();
    }

    /** SameDiff names a dropout's node by a UUID. */
    private static byte[] withoutRandomNames(byte[] graph) {
        String text = new String(graph, StandardCharsets.ISO_8859_1);
        return text.replaceAll("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "0".repeat(36)).getBytes(StandardCharsets.ISO_8859_1);
    }

    /** Up to three cases of each method, for the tests that need no Java. */
    static Map<String, byte[]> fixtures() {
        Map<String, byte[]> entries = new TreeMap<>();
        for (String method : GENERATORS.keySet()) {
            for (int number = 0; number < 3; number++) {
                try {
                    entries.put(method + "-" + number + ".fb", withoutRandomNames(graph(method, method + "-" + number, 0)));
                } catch (Exception refusal) {
                    System.out.println(method + ": " + refusal);
                }
            }
        }
        return entries;
    }
}
