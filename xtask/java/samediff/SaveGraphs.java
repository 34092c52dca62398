import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.enums.PadMode;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.LocalResponseNormalizationConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.PaddingMode;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Pooling2DConfig;
import org.nd4j.linalg.factory.Nd4j;

/** Has SameDiff save a graph for each family of ops, into the folder given. */
public final class SaveGraphs {
    public static void main(String[] args) throws Exception {
        elementwise(new Family()).save(Path.of(args[0], "elementwise.fb"));
        reductions(new Family()).save(Path.of(args[0], "reductions.fb"));
        layers(new Family()).save(Path.of(args[0], "layers.fb"));
        windows(new Family()).save(Path.of(args[0], "windows.fb"));
        shapes(new Family()).save(Path.of(args[0], "shapes.fb"));
        Zips.write(Path.of(args[0], "methods.zip"), Map.of("cases.zip", Zips.stored(Cases.fixtures())));
    }

    private static Family elementwise(Family f) {
        SameDiff sd = f.sd;
        SDVariable x = f.input("x", Nd4j.createFromArray(new double[][] {{-7, -2.5, -0.75}, {0.25, 2.5, 6.5}}));
        SDVariable positive = f.input("positive", f.values(0, 4, 2, 3)), row = f.weights(3);
        f.output("sqrt", sd.math.sqrt(positive));
        f.output("rsqrt", sd.math.rsqrt(positive));
        f.output("log", sd.math.log(positive));
        f.output("abs", sd.math.abs(x));
        f.output("sign", sd.math.sign(x));
        f.output("neg", sd.math.neg(x));
        f.output("round", sd.math.round(x));
        f.output("reciprocal", sd.math.reciprocal(x));
        f.output("square", sd.math.square(x));
        f.output("ceil", sd.math.ceil(x));
        f.output("floor", sd.math.floor(x));
        f.output("cos", sd.math.cos(x));
        f.output("exp", sd.math.exp(x));
        f.output("sin", sd.math.sin(x));
        f.output("tanh", sd.math.tanh(x));
        f.output("erf", sd.math.erf(x));
        f.output("sigmoid", sd.nn.sigmoid(x));
        f.output("softplus", sd.nn.softplus(x));
        f.output("hardtanh", sd.nn.hardTanh(x));
        f.output("softsign", sd.nn.softsign(x));
        f.output("hard sigmoid", sd.nn.hardSigmoid(x));
        f.output("selu", sd.nn.selu(x));
        f.output("swish", sd.nn.swish(x));
        f.output("gelu", sd.nn.gelu(x));
        f.output("elu", sd.nn.elu(x));
        f.raw("elu with alpha", "elu", List.of(x), 0.5);
        f.output("identity", sd.identity(x));
        f.output("scalar add", x.add(1.5));
        f.output("scalar sub", x.sub(1.5));
        f.output("scalar mul", x.mul(1.5));
        f.output("scalar div", x.div(1.5));
        f.output("scalar rdiv", x.rdiv(1.5));
        f.output("scalar rsub", x.rsub(1.5));
        f.output("scalar max", sd.scalarMax(x, 1.5));
        f.output("scalar min", sd.scalarMin(x, 1.5));
        f.output("scalar pow", sd.math.pow(positive, 1.5));
        f.output("scalar add to floats", x.castTo(DataType.FLOAT).add(1.5));
        f.output("leaky relu", sd.nn.leakyRelu(x, 0.25));
        f.output("relu", sd.nn.relu(x, 0));
        f.output("relu from 1", sd.nn.relu(x, 1));
        f.output("relu6", sd.nn.relu6(x, 0));
        f.output("relu6 from 1", sd.nn.relu6(x, 1));
        f.output("add", x.add(row));
        f.output("subtract", row.sub(x));
        f.output("multiply", x.mul(positive));
        f.output("divide", x.div(row));
        f.raw("realdiv", "realdiv", List.of(x, row));
        f.output("maximum", sd.math.max(x, row));
        f.output("cast to int", x.castTo(DataType.INT));
        f.output("cast to half", x.castTo(DataType.HALF));
        return f;
    }

    private static Family reductions(Family f) {
        SameDiff sd = f.sd;
        SDVariable x = f.input("x", f.values(-2, 2, 2, 3, 4));
        SDVariable truths = f.input("truths", Nd4j.createFromArray(new boolean[][] {{true, true}, {true, false}, {false, false}}));
        f.output("mean", sd.mean(x, 0, 2));
        f.output("mean of all", sd.mean(x));
        f.output("mean of all by its mark", sd.mean(x, Integer.MAX_VALUE));
        f.output("mean from the end", sd.mean(x, -1));
        f.output("mean keeping axes", sd.mean(x, true, 1));
        f.output("mean with axes as input", sd.mean(x, f.ints(1, 2), false));
        f.output("mean of integers", sd.mean(x.castTo(DataType.INT), 2));
        f.output("norm1", sd.norm1(x, 1));
        f.output("norm2", sd.norm2(x, 1));
        f.output("normmax", sd.normmax(x, 1));
        f.output("squared norm", sd.squaredNorm(x, 1));
        f.output("sum", sd.sum(x, true, 0, 1));
        f.output("max", sd.max(x, 2));
        f.output("min", sd.min(x, 0));
        f.output("prod", sd.prod(x, 1));
        f.output("any", sd.any(truths, 1));
        f.output("all", sd.all(truths, 1));
        f.output("argmax", sd.argmax(x, 1));
        f.output("argmin keeping axes", sd.argmin(x, true, 2));
        return f;
    }

    private static Family layers(Family f) {
        SameDiff sd = f.sd;
        SDVariable x = f.input("x", f.values(-2, 2, 2, 3)), image = f.input("image", f.values(-2, 2, 1, 3, 2, 4));
        f.output("matmul", x.mmul(f.weights(3, 4)));
        f.output("matmul transposing a", sd.mmul(x, f.weights(2, 4), true, false, false));
        f.output("matmul transposing b", sd.mmul(x, f.weights(4, 3), false, true, false));
        f.output("matmul transposing the result", sd.mmul(x, f.weights(3, 4), false, false, true));
        f.raw("matmul without arguments", "matmul", List.of(x, f.weights(3, 4)));
        f.raw("matmul with alpha", "matmul", List.of(x, f.weights(3, 4)), 0, 0, 0, 1.5, 0.0);
        f.output("xw_plus_b", sd.nn.linear(x, f.weights(3, 4), f.weights(4)));
        f.output("biasadd last", sd.nn.biasAdd(image, f.weights(4), false));
        f.output("biasadd first", sd.nn.biasAdd(image, f.weights(3), true));
        f.output("softmax", sd.nn.softmax(x));
        f.output("softmax along 1", sd.nn.softmax(image, 1));
        f.raw("softmax without arguments", "softmax", List.of(image));
        SDVariable mean = f.weights(4), variance = f.weights(f.values(0, 2, 4)), gain = f.weights(4), bias = f.weights(4);
        f.output("batchnorm along 1", sd.nn.batchNorm(image, f.weights(3), f.weights(f.values(0, 2, 3)), f.weights(3), f.weights(3), 0.125, 1));
        f.raw("batchnorm", "batchnorm", List.of(image, mean, variance, gain, bias), 1, 1, 0.125);
        f.raw("batchnorm with gamma", "batchnorm", List.of(image, mean, variance, gain), 1, 0, 0.125);
        f.raw("batchnorm with beta", "batchnorm", List.of(image, mean, variance, bias), 0, 1, 0.125);
        f.raw("batchnorm with neither", "batchnorm", List.of(image, mean, variance), 0, 0, 0.125);
        f.output("lrn", sd.cnn.localResponseNormalization(image, LocalResponseNormalizationConfig.builder().depth(1).bias(2).alpha(0.5).beta(0.75).build()));
        return f;
    }

    private static Family windows(Family f) {
        SameDiff sd = f.sd;
        SDVariable first = f.input("first", f.values(-2, 2, 1, 2, 5, 6)), last = f.input("last", f.values(-2, 2, 1, 5, 6, 2));
        for (boolean isLast : new boolean[] {false, true}) {
            SDVariable x = isLast ? last : first;
            String format = isLast ? "NHWC" : "NCHW";
            for (PaddingMode mode : new PaddingMode[] {PaddingMode.VALID, PaddingMode.SAME}) {
                Conv2DConfig conv = Conv2DConfig.builder().kH(2).kW(3).sH(1).sW(2).paddingMode(mode).dataFormat(format).build();
                Pooling2DConfig pool = Pooling2DConfig.builder().kH(2).kW(3).sH(1).sW(2).paddingMode(mode).isNHWC(isLast).build();
                String form = " " + format + " " + mode;
                f.output("conv2d" + form, sd.cnn.conv2d(x, f.weights(2, 3, 2, 3), f.weights(3), conv));
                f.output("depthwise" + form, sd.cnn.depthWiseConv2d(x, f.weights(2, 3, 2, 2), f.weights(4), conv));
                f.output("maxpool" + form, sd.cnn.maxPooling2d(x, pool));
                f.output("avgpool" + form, sd.cnn.avgPooling2d(x, pool));
            }
        }
        f.raw("conv2d padded and dilated", "conv2d", List.of(first, f.weights(2, 3, 2, 3)), 2, 3, 2, 1, 1, 2, 3, 2, 0, 0);
        f.raw("conv2d SAME and dilated", "conv2d", List.of(last, f.weights(2, 3, 2, 1)), 2, 3, 1, 1, 0, 0, 3, 2, 1, 1);
        f.raw("conv2d with weights OIHW", "conv2d", List.of(first, f.weights(4, 2, 2, 3)), 2, 3, 2, 2, 0, 0, 1, 1, 0, 0, 1);
        f.raw("conv2d with weights OHWI", "conv2d", List.of(last, f.weights(4, 2, 3, 2)), 2, 3, 2, 2, 0, 0, 1, 1, 0, 1, 2);
        f.raw("depthwise padded and dilated", "depthwise_conv2d", List.of(last, f.weights(2, 3, 2, 2)), 2, 3, 2, 1, 1, 0, 1, 2, 0, 1);
        f.raw("maxpool padded", "maxpool2d", List.of(first), 2, 3, 2, 2, 1, 1, 1, 1, 0, 0, 0);
        f.raw("maxpool dilated", "maxpool2d", List.of(last), 2, 3, 1, 1, 0, 0, 3, 2, 0, 0, 1);
        f.raw("avgpool padded", "avgpool2d", List.of(first), 2, 3, 2, 2, 1, 1, 1, 1, 0, 0, 0);
        f.raw("avgpool counting padding", "avgpool2d", List.of(first), 2, 3, 2, 2, 1, 1, 1, 1, 0, 1, 0);
        f.raw("avgpool SAME counting padding", "avgpool2d", List.of(last), 2, 3, 2, 2, 0, 0, 1, 1, 1, 1, 1);
        return f;
    }

    private static Family shapes(Family f) {
        SameDiff sd = f.sd;
        SDVariable x = f.input("x", f.values(-2, 2, 2, 3)), cube = f.input("cube", f.values(-2, 2, 2, 3, 2));
        SDVariable thin = f.input("thin", f.values(-2, 2, 1, 3, 1));
        SDVariable widths = sd.constant(Nd4j.createFromArray(new int[][] {{1, 0}, {2, 1}}));
        f.output("reshape", sd.reshape(cube, 3, -1));
        f.output("reshape to an input", sd.reshape(cube, f.ints(-1, 3)));
        f.raw("reshape after f", "reshape", List.of(cube), -102, 3, 4);
        f.raw("reshape without an order", "reshape", List.of(cube), 4, 3);
        f.output("permute", sd.permute(cube, 1, 2, 0));
        f.output("permute by an input", sd.permute(cube, f.ints(2, 0, 1)));
        f.output("transpose", sd.transpose(cube));
        f.raw("transpose with axes", "transpose", List.of(cube), 1, 2, 0);
        f.raw("transpose by an input", "transpose", List.of(cube, f.ints(2, 0, 1)));
        f.output("concat", sd.concat(0, x, f.weights(1, 3), x));
        f.output("concat from the end", sd.concat(-1, x, f.weights(2, 1)));
        f.output("concat along an input", f.raw("concat", List.of(x, f.weights(2, 1), sd.constant(1)), true));
        f.output("pad", sd.nn.pad(x, widths, PadMode.CONSTANT, 1.5));
        f.output("pad reflect", sd.nn.pad(x, widths, PadMode.REFLECT, 0));
        f.output("pad symmetric", sd.nn.pad(x, widths, PadMode.SYMMETRIC, 0));
        f.raw("pad with zeros", "pad", List.of(x, widths), 0);
        f.raw("pad with an input", "pad", List.of(x, widths, sd.constant(2.5)), 0);
        f.output("squeeze", sd.squeeze(thin, 2));
        f.raw("squeeze all", "squeeze", List.of(thin));
        f.output("expand_dims", sd.expandDims(x, 1));
        f.output("shape", sd.shape(cube));
        f.output("stack", sd.stack(1, x, f.weights(2, 3)));
        f.output("unstack", sd.unstack(cube, 1, 3)[2]);
        f.output("split", sd.split(cube, 3, 1)[1]);
        f.output("slice", sd.slice(cube, new int[] {1, 1, 0}, 1, 2, 1));
        f.output("strided_slice", sd.stridedSlice(cube, new long[] {0, 0, 1}, new long[] {2, 3, 2}, 1, 2, 1));
        f.output("gather", sd.gather(cube, new int[] {2, 0}, 1));
        f.output("tile", sd.tile(x, 2, 1));
        f.output("reverse", sd.reverse(cube, 0, 2));
        return f;
    }
}
