//! `TensorProto`, to and from arrays.

use nd_buffer::internal::reserve;
use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::{DType, MAX_RANK, Order, Result, bail, bf16, error, f16};
use nd_ir::Budget;
use nd_ops::{Device, NdArray, PadMode};
use prost::Message;
use prost::bytes::Bytes;

use super::proto::{self, Dim, MOST_BYTES, TensorProto, TensorShape};

const DTYPES: [(i32, DType); 14] = [
    (1, DType::F32),
    (2, DType::F64),
    (3, DType::I32),
    (4, DType::U8),
    (5, DType::I16),
    (6, DType::I8),
    (7, DType::Utf8),
    (9, DType::I64),
    (10, DType::Bool),
    (14, DType::BF16),
    (17, DType::U16),
    (19, DType::F16),
    (22, DType::U32),
    (23, DType::U64),
];
/// Added to the code of a dtype to make that of a reference to a variable.
const REFERENCE: i32 = 100;

pub(super) fn dtype_of(code: i32) -> Option<DType> {
    DTYPES.iter().find(|known| [known.0, known.0 + REFERENCE].contains(&code)).map(|known| known.1)
}

pub(super) fn code_of(dtype: DType) -> i32 {
    DTYPES.iter().find(|known| known.1 == dtype).map_or(0, |known| known.0)
}

impl TensorShape {
    pub(super) fn of(shape: Option<&[Option<usize>]>) -> Self {
        let dim = |size: &Option<usize>| Dim { size: size.map_or(-1, |size| size as i64) };
        Self { dim: shape.into_iter().flatten().map(dim).collect(), unknown_rank: shape.is_none() }
    }

    pub(super) fn sizes(&self) -> Option<Vec<Option<usize>>> {
        (!self.unknown_rank).then(|| self.dim.iter().map(|dim| dim.size.try_into().ok()).collect())
    }
}

/// The array in a serialized `TensorProto`, such as `tf.io.serialize_tensor` gives.
///
/// # Errors
/// If it is damaged or declares more than 2 GiB, or its elements are complex, quantized or strings
/// that are not UTF-8.
pub fn decode_tensor(bytes: &[u8]) -> Result<NdArray> {
    decode(&Bytes::copy_from_slice(bytes), &mut Budget::total(bytes.len() as f64))
}

/// A tensor that has to be filled up takes from the `budget`.
pub(super) fn decode(bytes: &Bytes, budget: &mut Budget) -> Result<NdArray> {
    let tensor: TensorProto = proto::decode(bytes, "a tensor")?;
    let dtype = dtype_of(tensor.dtype).ok_or_else(|| {
        error!(Unsupported, "TensorFlow's dtype {} is not supported", tensor.dtype)
    })?;
    let sizes = tensor.shape.as_ref().map_or(Some(Vec::new()), TensorShape::sizes);
    let Some(shape) = sizes.and_then(|sizes| sizes.into_iter().collect::<Option<Vec<_>>>()) else {
        bail!(Format, "a tensor's shape has an unknown or negative size");
    };
    if shape.len() > MAX_RANK {
        bail!(Limit, "rank {} is above the limit of {MAX_RANK}", shape.len());
    }
    let len = shape.iter().fold(1, |len: usize, &size| len.saturating_mul(size));
    let declared =
        len.saturating_mul(if dtype == DType::Utf8 { size_of::<String>() } else { dtype.size() });
    // A tensor that lists only its first values can declare more than its message holds.
    if declared as u64 > MOST_BYTES {
        bail!(Limit, "a tensor of {dtype} {shape:?} is above the limit of 2 GiB");
    }
    if !tensor.content.is_empty() {
        if dtype == DType::Utf8 {
            return packed_strings(&tensor.content, len)?.reshape(shape);
        }
        if tensor.content.len() != declared {
            bail!(Format, "a tensor of {dtype} {shape:?} has {} bytes", tensor.content.len());
        }
        let elements = Buffer::read_from(&tensor.content[..], len, dtype, ByteOrder::Little)?;
        return HostArray::from_buffer(elements, shape, Order::C).map(NdArray::from);
    }
    // The last value that is listed stands for all the rest.
    let listed = listed(tensor, dtype)?;
    match listed.len() {
        count if count == len => listed.reshape(shape),
        count if count > len => bail!(Format, "a tensor of shape {shape:?} lists {count} values"),
        0 if dtype == DType::Utf8 => NdArray::from_strings([""], [])?.broadcast_to(shape),
        0 => NdArray::zeros([], dtype)?.broadcast_to(shape),
        1 => listed.reshape([])?.broadcast_to(shape),
        count if dtype == DType::Utf8 => {
            bail!(Unsupported, "a tensor of shape {shape:?} lists only {count} strings")
        }
        count => {
            budget.take(len)?;
            listed.pad_axis((0, len - count), PadMode::Edge, 0)?.reshape(shape)
        }
    }
}

fn listed(tensor: TensorProto, dtype: DType) -> Result<NdArray> {
    let halves = tensor.halves.iter().map(|&bits| bits as u16);
    Ok(match dtype {
        DType::F32 => tensor.floats.into(),
        DType::F64 => tensor.doubles.into(),
        DType::F16 => halves.map(f16::from_bits).collect::<Vec<_>>().into(),
        DType::BF16 => halves.map(bf16::from_bits).collect::<Vec<_>>().into(),
        DType::I64 => tensor.longs.into(),
        DType::U32 => tensor.unsigned_ints.into(),
        DType::U64 => tensor.unsigned_longs.into(),
        DType::Bool => tensor.bools.into(),
        DType::Utf8 => strings(tensor.strings)?,
        _ => NdArray::from(tensor.ints).cast(dtype)?,
    })
}

fn strings(all: Vec<Vec<u8>>) -> Result<NdArray> {
    let (len, texts) =
        (all.len(), all.into_iter().map(String::from_utf8).collect::<Result<Vec<_>, _>>());
    NdArray::from_strings(
        texts.map_err(|_| error!(Unsupported, "a tensor's strings are not UTF-8"))?,
        len,
    )
}

/// All the lengths, and then all the bytes.
fn packed_strings(mut content: &[u8], count: usize) -> Result<NdArray> {
    let misfit = || error!(Format, "a tensor does not hold the {count} strings that it declares");
    let length = |_| prost::decode_length_delimiter(&mut content).map_err(|_| misfit());
    let lengths = (0..count).map(length).collect::<Result<Vec<_>>>()?;
    let text = |len| content.split_off(..len).map(<[u8]>::to_vec).ok_or_else(misfit);
    let all = lengths.into_iter().map(text).collect::<Result<_>>()?;
    if content.is_empty() { strings(all) } else { Err(misfit()) }
}

/// An array as a serialized `TensorProto`, such as `tf.io.parse_tensor` takes.
///
/// # Errors
/// If it is above 2 GiB.
pub fn encode_tensor(array: &NdArray) -> Result<Vec<u8>> {
    let sizes: Vec<_> = array.shape().iter().copied().map(Some).collect();
    let (dtype, shape) = (code_of(array.dtype()), Some(TensorShape::of(Some(&sizes))));
    let mut tensor = TensorProto { dtype, shape, ..TensorProto::default() };
    if array.len().saturating_mul(array.dtype().size()) as u64 > MOST_BYTES {
        bail!(Limit, "a tensor of shape {:?} is above the limit of 2 GiB", array.shape());
    }
    if array.dtype() == DType::Utf8 {
        tensor.strings = array.strings()?.map(Into::into).collect();
    } else {
        let mut content = Vec::new();
        reserve(&mut content, array.len() * array.dtype().size())?;
        HostArray::from(array.to(Device::CPU)?).write_to(&mut content, ByteOrder::Little)?;
        tensor.content = content.into();
    }
    let mut bytes = Vec::new();
    reserve(&mut bytes, tensor.encoded_len())?;
    tensor.encode(&mut bytes).expect("a `Vec` has room");
    Ok(bytes)
}
