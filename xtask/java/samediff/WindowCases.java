import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.enums.DataFormat;
import org.nd4j.enums.ImageResizeMethod;
import org.nd4j.enums.WeightsFormat;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv1DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv3DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.DeConv2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.DeConv3DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.LocalResponseNormalizationConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.PaddingMode;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Pooling2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Pooling3DConfig;
import org.nd4j.linalg.factory.Nd4j;

/** Convolutions, pooling and images. Inputs have 2 channels, and results 3. */
final class WindowCases {
    /** A window along some axes, and an input that it fits. */
    private static final class Window {
        final long[] k, s, p, gap;
        final boolean isSame, isLast;
        final PaddingMode mode;
        final SDVariable x;

        Window(Draw d, int axes, boolean mayBeLast) {
            isSame = d.chance();
            isLast = mayBeLast && d.chance();
            mode = isSame ? PaddingMode.SAME : PaddingMode.VALID;
            long[] sizes = new long[axes];
            k = sizes.clone();
            s = sizes.clone();
            p = sizes.clone();
            gap = sizes.clone();
            for (int axis = 0; axis < axes; axis++) {
                k[axis] = d.integer(2, axes == 3 ? 2 : 3);
                s[axis] = d.integer(1, 2);
                p[axis] = isSame ? 0 : d.integer(0, 1);
                gap[axis] = d.method.contains("Pool") ? 1 : d.pick(1, 1, 2);
                sizes[axis] = (k[axis] - 1) * gap[axis] + d.integer(1, axes == 3 ? 2 : 3);
            }
            x = d.distinct(isLast ? Draw.join(Draw.join(new long[] {1}, sizes), 2) : Draw.join(new long[] {1, 2}, sizes));
        }

        String format(String space) {
            return isLast ? "N" + space + "C" : "NC" + space;
        }

        Conv2DConfig conv() {
            return Conv2DConfig.builder().kH(k[0]).kW(k[1]).sH(s[0]).sW(s[1]).pH(p[0]).pW(p[1]).dH(gap[0]).dW(gap[1])
                    .paddingMode(mode).dataFormat(format("HW")).weightsFormat(WeightsFormat.YXIO).build();
        }

        Object convolve(Draw d, Object config, long inner, long outer, long biases) throws Exception {
            SDVariable weights = d.small(Draw.join(k, inner, outer));
            return d.chance() ? d.call(x, weights, config) : d.call(x, weights, d.small(biases), config);
        }
    }

    static void register() {
        Cases.add("cnn", "conv1d", d -> {
            Window w = new Window(d, 1, true);
            PaddingMode mode = w.isSame && d.chance() ? PaddingMode.CAUSAL : w.mode;
            return w.convolve(d, Conv1DConfig.builder().k(w.k[0]).s(w.s[0]).p(w.p[0]).d(w.gap[0]).paddingMode(mode).dataFormat(w.format("W")).build(), 2, 3, 3);
        });
        Cases.add("cnn", "conv2d depthWiseConv2d", d -> {
            Window w = new Window(d, 2, true);
            return w.convolve(d, w.conv(), 2, 3, d.is("conv2d") ? 3 : 6);
        });
        Cases.add("cnn", "separableConv2d", d -> {
            Window w = new Window(d, 2, true);
            SDVariable depthwise = d.small(Draw.join(w.k, 2, 2)), pointwise = d.small(1, 1, 4, 3);
            return d.chance() ? d.call(w.x, depthwise, pointwise, w.conv()) : d.call(w.x, depthwise, pointwise, d.small(3), w.conv());
        });
        Cases.add("cnn", "conv3d", d -> {
            Window w = new Window(d, 3, true);
            return w.convolve(d, Conv3DConfig.builder().kD(2).kH(2).kW(2).sD(w.s[0]).sH(w.s[1]).sW(w.s[2]).pD(w.p[0]).pH(w.p[1]).pW(w.p[2])
                    .dD(w.gap[0]).dH(w.gap[1]).dW(w.gap[2]).paddingMode(w.mode).dataFormat(w.format("DHW")).build(), 2, 3, 3);
        });
        Cases.add("cnn", "deconv2d", d -> {
            Window w = new Window(d, 2, true);
            return w.convolve(d, DeConv2DConfig.builder().kH(w.k[0]).kW(w.k[1]).sH(w.s[0]).sW(w.s[1]).pH(w.p[0]).pW(w.p[1])
                    .dH(w.gap[0]).dW(w.gap[1]).isSameMode(w.isSame).dataFormat(w.format("HW")).build(), 3, 2, 3);
        });
        Cases.add("cnn", "deconv3d", d -> {
            Window w = new Window(d, 3, true);
            return w.convolve(d, DeConv3DConfig.builder().kD(2).kH(2).kW(2).sD(w.s[0]).sH(w.s[1]).sW(w.s[2]).pD(w.p[0]).pH(w.p[1]).pW(w.p[2])
                    .dD(w.gap[0]).dH(w.gap[1]).dW(w.gap[2]).isSameMode(w.isSame).dataFormat(w.format("DHW")).build(), 3, 2, 3);
        });
        Cases.add("cnn", "avgPooling2d maxPooling2d maxPoolWithArgmax", d -> {
            Window w = new Window(d, 2, true);
            Pooling2DConfig config = Pooling2DConfig.builder().kH(w.k[0]).kW(w.k[1]).sH(w.s[0]).sW(w.s[1]).pH(w.p[0]).pW(w.p[1])
                    .paddingMode(w.mode).isNHWC(w.isLast).build();
            if (!d.is("maxPoolWithArgmax")) return d.call(w.x, config);
            SDVariable maxima = d.sd.cnn.maxPooling2d(w.x, config);
            d.expect(maxima, maxima);
            SDVariable[] both = (SDVariable[]) d.call(w.x, config);
            return new SDVariable[] {both[0], d.sd.gather(w.x.reshape(-1), both[1], 0)};
        });
        Cases.add("cnn", "avgPooling3d maxPooling3d", d -> {
            Window w = new Window(d, 3, true);
            return d.call(w.x, Pooling3DConfig.builder().kD(2).kH(2).kW(2).sD(w.s[0]).sH(w.s[1]).sW(w.s[2]).pD(w.p[0]).pH(w.p[1]).pW(w.p[2])
                    .isSameMode(w.isSame).isNCDHW(!w.isLast).build());
        });
        Cases.add("cnn", "im2Col", d -> {
            Window w = new Window(d, 2, false);
            return d.call(w.x, w.conv());
        });
        Cases.add("cnn", "col2Im", d -> d.call(d.reals(1, 2, 2, 2, 3, 3), Conv2DConfig.builder().kH(2).kW(2).build()));
        Cases.add("cnn", "extractImagePatches", d -> d.call(d.reals(1, 5, 5, 2), 2, 3, d.integer(1, 2), 1, d.integer(1, 2), 1, d.chance()));
        Cases.add("image", "extractImagePatches",
                d -> d.call(d.reals(1, 5, 5, 2), new int[] {2, 3}, new int[] {1, d.integer(1, 2)}, new int[] {d.integer(1, 2), 1}, d.chance()));
        Cases.add("cnn", "localResponseNormalization", d -> d.call(d.reals(1, 2, 2, 5),
                LocalResponseNormalizationConfig.builder().depth(d.integer(1, 2)).bias(2).alpha(0.5).beta(0.75).build()));
        Cases.add("cnn", "depthToSpace spaceToDepth", d -> d.call(d.reals(1, 4, 2, 4), 2, d.pick(DataFormat.values())));
        Cases.add("cnn", "batchToSpace spaceToBatch", d -> {
            // Crops kill the JVM.
            int[] widths = d.is("spaceToBatch") && d.chance() ? new int[] {1, 1} : new int[] {0, 0};
            return d.call(d.reals(4, 2, 2, 2), new int[] {2, 2}, new int[] {0, 0}, widths);
        });
        Cases.add("cnn", "upsampling2d", d -> d.chance() ? d.call(d.reals(1, 2, 3, 2), 2) : d.call(d.reals(1, 2, 3, 2), 2, 3, d.chance()));
        Cases.add("cnn", "upsampling3d", d -> d.call(d.reals(1, 2, 1, 2, 2), d.chance(), 1, 2, 3));

        Cases.add("image", "hsvToRgb rgbToHsv rgbToYiq rgbToYuv yiqToRgb yuvToRgb", d -> d.call(picture(d)));
        Cases.add("image", "adjustContrast adjustHue adjustSaturation", d -> d.call(picture(d), d.number(0, d.is("adjustHue") ? 1 : 2)));
        Cases.add("image", "resizeBiLinear", d -> {
            int grid = d.integer(0, 2);
            return d.call(picture(d), d.integer(2, 6), d.integer(2, 6), grid == 1, grid == 2);
        });
        // M2.1 resizes doubles wrongly, or not at all.
        Cases.add("image", "cropAndResize imageResize resizeBiCubic", d -> {
            d.real = DataType.FLOAT;
            int grid = d.integer(0, 2);
            if (d.is("resizeBiCubic")) return d.call(picture(d), d.ints(d.integer(4, 6), d.integer(4, 6)), grid == 1, grid == 2);
            if (d.is("cropAndResize")) return d.call(picture(d), d.between(d.real, 0, 1, 2, 4).mul(1.25), d.ints(0, 0), d.ints(2, 3), 2.5);
            // To keep the aspect ratio, M2.1 makes an array of one size and writes one of another.
            return d.call(picture(d), d.ints(d.integer(2, 6), d.integer(2, 6)), false, d.chance(), d.pick(ImageResizeMethod.values()));
        });
        Cases.add("image", "nonMaxSuppression", d -> {
            d.real = DataType.FLOAT;
            // M2.1 pads a short result with zeros. With boxes in three places apart, it is never short.
            SDVariable places = d.sd.constant(Nd4j.createFromArray(0f, 0f, 4f, 4f, 8f, 8f).reshape(6, 1));
            return d.call(d.between(d.real, 0, 2, 6, 4).add(places), d.distinct(6), d.integer(1, 3), d.number(0, 1) + 0.001, -9.0);
        });
    }

    private static SDVariable picture(Draw d) {
        return d.between(d.real, 0, 1, 1, d.integer(3, 5), d.integer(3, 5), 3);
    }
}
