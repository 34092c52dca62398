//! Finding misspelt fields, which DL4J would ignore and so build another network.

use nd_core::{Result, bail};

use crate::config::Settings;
use crate::config::json::Json;

/// Those in the JSON of M2.1's layers and vertices, and of the objects within them.
const FIELDS: &str = "\
    @class activation activationFn additive alpha annealingDecay annealingLength applyLR \
    applyToBias applyToBiases avgPoolIncludePadInDivisor baseSchedule beta beta1 beta2 biasInit \
    biasParams biasUpdater blockSize blocks boundingBoxes bwd capsuleDimensions capsules channels \
    clipEps cm cnn2DFormat cnn2dDataFormat coeff collapseDimensions configureR constraints \
    convolutionMode corruptionLevel cropping cudnnAlgoMode cudnnAllowFallback cudnnBwdDataAlgo \
    cudnnBwdFilterAlgo cudnnFwdAlgo cycleLength dataFormat dataType decay decayRate \
    decoderLayerSizes depth depthMultiplier dilation dimension dimensions distribution \
    distributionSizes encoderLayerSizes eps epsilon featureDim forgetGateBiasInit format from fwd \
    gain gainInit gamma gateActivationFn gradientCheck gradientNormalization \
    gradientNormalizationThreshold hasBias hasLayerNorm hasLeadingDimension hasMiniBatchDimension \
    headSize helperAllowFallback hiddenSize idropout increment inferInputLength \
    initialLearningRate initialRValue initialValue inputCapsuleDimensions inputCapsules \
    inputChannels inputDepth inputHeight inputLength inputName inputPreProcessors inputShape \
    inputSize inputWidth inputs iupdater k kernel kernelSize l l1 l2 labelWidth lambda lambdaCoord \
    lambdaNoObj lastEpochSinceRUpdated layer layerConf layerName layerParams leak learningRate \
    learningRateSchedule lockGammaBeta lossClassPredictions lossFn lossFunction lossPositionScale \
    lower maskArrayInputName maskShape maskingValue max maxIter maxLearningRate maxNorm mean \
    mergeAxis min minibatch mixtures mode modified momentum momentumISchedule momentumSchedule n \
    nQueries name ncdhw negativeSlope newShape nheads nin ninKeys ninQueries ninValues nout \
    nqueries nu numChannels numIter numSamples numberOfTrials op outputDistribution outputFormat \
    outputSize outputVertex p padding paddingBr paddingR paramShapes paramWeightInit params \
    permutationIndices pnorm poolingDimensions poolingType power preProcessor precise \
    probabilityOfSuccess projectInput pschedule pzxActivationFn rate rateSchedule \
    reconstructionDistributions regularization regularizationBias reshapeOrder rho rmsDecay \
    rnnDataFormat rnndataFormat routings scale scaleFactor scheduleType sharedAxes shiftFactor \
    size softmaxClipEps sparsity stackSize std stddev stddevSchedule step stepSize stride \
    targetShape theta threshold timeDistributedFormat timeSteps to totalSize tsLength type u \
    underlying updater upper useLogStd useRelu value values vertexParams visibleBiasInit \
    weightInit weightInitFn weightInitFnRecurrent weightNoise weightParams weightRetainProb \
    weightRetainProbSchedule weights windowSize";

/// Fails if this object or one within it has a field that none of DL4J's classes has. A user's own
/// class may have any.
pub(crate) fn check_fields(object: &Settings) -> Result<()> {
    let class = object.text("@class")?.unwrap_or("org.nd4j.");
    if !class.starts_with("org.deeplearning4j.") && !class.starts_with("org.nd4j.") {
        return Ok(());
    }
    for (key, value) in object.entries() {
        if !FIELDS.split(' ').any(|field| field == key) {
            let alike = FIELDS.split(' ').find(|field| field.eq_ignore_ascii_case(key));
            let advice =
                alike.map(|field| format!("; it is spelled {field:?}")).unwrap_or_default();
            bail!(NotFound, "DL4J's JSON has no field {key:?}{advice}");
        }
        let items = if let Json::List(items) = value { items } else { std::slice::from_ref(value) };
        for item in items {
            // One without a class is a map, whose keys are no fields.
            if let Json::Object(inner) = item
                && (inner.has("@class") || inner.has("type"))
            {
                check_fields(inner)?;
            }
        }
    }
    Ok(())
}
