import java.io.File;
import java.io.IOException;
import java.lang.annotation.Annotation;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Prints each layer, vertex, preprocessor and activation class on the class path, without starting ND4J.
 * After a tab comes what a configuration calls it.
 */
final class ModelClasses {
    private static final String[] KINDS = {
        "org.deeplearning4j.nn.conf.layers.Layer",
        "org.deeplearning4j.nn.conf.graph.GraphVertex",
        "org.deeplearning4j.nn.conf.InputPreProcessor",
        "org.nd4j.linalg.activations.IActivation",
    };

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        TreeSet<String> names = classNames();
        for (String kindName : KINDS) {
            // The oldest release has neither vertices nor classes for activations.
            if (!names.contains(kindName)) continue;
            Class<?> kind = load(kindName);
            Map<Class<?>, String> keys = wrapperKeys(kind);
            for (String name : names) {
                Class<?> type;
                try {
                    type = load(name);
                } catch (NoClassDefFoundError optionalDependency) {
                    continue;
                }
                if (!kind.isAssignableFrom(type) || Modifier.isAbstract(type.getModifiers())) continue;
                System.out.println(name + "\t" + (keys.isEmpty() ? name : keys.getOrDefault(type, type.getSimpleName())));
            }
        }
    }

    private static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name, false, ModelClasses.class.getClassLoader());
    }

    private static TreeSet<String> classNames() throws IOException {
        TreeSet<String> names = new TreeSet<>();
        for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
            if (!new File(path).getName().matches("(deeplearning4j-|nd4j-api).*\\.jar")) continue;
            try (ZipFile jar = new ZipFile(path)) {
                jar.stream().map(ZipEntry::getName).filter(name -> name.matches("org/.*\\.class"))
                        .forEach(name -> names.add(name.replaceAll("\\.class$", "").replace('/', '.')));
            }
        }
        return names;
    }

    /** Before 1.0.0-beta, Jackson's annotation gives short names. Its package differs by release. */
    private static Map<Class<?>, String> wrapperKeys(Class<?> kind) throws ReflectiveOperationException {
        Map<Class<?>, String> keys = new HashMap<>();
        for (Annotation annotation : kind.getAnnotations()) {
            if (!annotation.annotationType().getSimpleName().equals("JsonSubTypes")) continue;
            for (Annotation subtype : (Annotation[]) field(annotation, "value")) {
                keys.put((Class<?>) field(subtype, "value"), (String) field(subtype, "name"));
            }
        }
        return keys;
    }

    private static Object field(Annotation annotation, String name) throws ReflectiveOperationException {
        return annotation.annotationType().getMethod(name).invoke(annotation);
    }
}
