import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;

/** The cases of one release. They go into one archive, which fixtures/README.md describes. */
final class Suite {
    private final Supplier<NeuralNetConfiguration.Builder> settings;
    private final Map<String, Case> cases = new LinkedHashMap<>();
    private String serialized;

    /** `settings` makes networks of doubles, whose results hardly depend on the processor. */
    Suite(Supplier<NeuralNetConfiguration.Builder> settings) {
        this.settings = () -> settings.get().seed(1);
        // Where the float type is process-wide, this sets it.
        Api.create(Dtype.F64, new int[] {1, 1}, 0);
    }

    Case sequence(String name, Layer... layers) {
        return add(name, own -> {
            NeuralNetConfiguration.ListBuilder list = settings.get().list();
            for (int i = 0; i < layers.length; i++) list.layer(i, layers[i]);
            own.preprocessors.forEach(list::inputPreProcessor);
            MultiLayerNetwork network = new MultiLayerNetwork(list.build());
            network.init();
            return network;
        });
    }

    Case graph(String name, Consumer<GraphBuilder> wiring) {
        return add(name, own -> {
            GraphBuilder builder = settings.get().graphBuilder();
            wiring.accept(builder);
            ComputationGraph graph = new ComputationGraph(builder.build());
            graph.init();
            return graph;
        });
    }

    Case add(String name, Function<Case, Model> builder) {
        Case added = new Case(name, builder);
        if (cases.put(name, added) != null) throw new IllegalArgumentException("two cases are named " + name);
        return added;
    }

    /** Drops the cases whose names match, which this release cannot run or gets wrong. */
    void skip(String pattern) {
        if (!cases.keySet().removeIf(name -> name.matches(pattern))) throw new IllegalArgumentException("no case matches " + pattern);
    }

    void keepOnly(String pattern) {
        cases.keySet().removeIf(name -> !name.matches(pattern));
    }

    /** Also saves each configuration as YAML, and as Java objects the networks whose names match. */
    void addForms(String pattern) {
        serialized = pattern;
    }

    /** With `runs` false the cases have no outputs yet. */
    void write(Path archive, boolean runs) throws IOException {
        Map<String, byte[]> entries = new LinkedHashMap<>();
        Forms forms = new Forms();
        for (Map.Entry<String, Case> entry : cases.entrySet()) {
            String name = entry.getKey();
            try {
                Model model = entry.getValue().build();
                entries.put(name + ".zip", entry.getValue().record(model, runs));
                if (serialized == null) continue;
                forms.yaml(name, model instanceof ComputationGraph graph
                        ? graph.getConfiguration().toYaml() : ((MultiLayerNetwork) model).getLayerWiseConfigurations().toYaml());
                if (name.matches(serialized)) forms.object(name, model);
            } catch (RuntimeException cause) {
                throw new IOException("the case " + name + " failed", cause);
            }
        }
        Zips.write(archive, entries);
        if (serialized == null) return;
        Bundles.add(forms, settings.get());
        forms.write(archive);
    }
}
