//! HDF5's datatypes as dtypes.

use hdf5_pure::{CharacterSet, Datatype, DatatypeByteOrder, FloatingPointLayout};
use nd_buffer::ByteOrder;
use nd_core::DType::{self, *};

#[derive(Clone, Copy)]
pub(super) struct Element {
    pub dtype: DType,
    pub order: ByteOrder,
}

impl Element {
    /// The error says what is not supported.
    pub(super) fn of(datatype: &Datatype) -> Result<Self, String> {
        let refused = |what: &str| format!("{what} are not supported");
        let (dtype, order) = match datatype {
            Datatype::FixedPoint { size, byte_order, layout } => {
                let dtypes = if layout.signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
                let is_whole = layout.bit_offset == 0
                    && u64::from(layout.bit_precision) == 8 * u64::from(*size);
                let dtype = dtypes.into_iter().find(|it| is_whole && it.size() == *size as usize);
                let odd = || refused(&format!("integers of {} bits", layout.bit_precision));
                (dtype.ok_or_else(odd)?, byte_order)
            }
            Datatype::FloatingPoint { size, byte_order, layout } => {
                let dtype = float(layout).filter(|dtype| dtype.size() == *size as usize);
                let odd = || refused(&format!("these floats of {} bits", layout.bit_precision));
                (dtype.ok_or_else(odd)?, byte_order)
            }
            Datatype::Enumeration { size, base_type, members } => {
                let base = Self::of(base_type)?;
                if base.dtype == Utf8 || base.dtype.size() != *size as usize {
                    return Err(refused("enumerations that differ from their base type"));
                }
                // This is how h5py stores booleans.
                let members = members.iter().map(|member| (&*member.name, &*member.value));
                let is_bool = members.eq([("FALSE", &[0][..]), ("TRUE", &[1][..])]);
                return Ok(if is_bool { Self { dtype: Bool, ..base } } else { base });
            }
            Datatype::String { .. } | Datatype::VariableLength { is_string: true, .. } => {
                return Ok(Self { dtype: Utf8, order: ByteOrder::NATIVE });
            }
            Datatype::Compound { .. } => return Err(refused("records and complex numbers")),
            Datatype::VariableLength { .. } | Datatype::Array { .. } => {
                return Err(refused("elements that are arrays"));
            }
            Datatype::Reference { .. } => return Err(refused("references")),
            _ => return Err(refused("times, bit fields and opaque elements")),
        };
        match order {
            DatatypeByteOrder::LittleEndian => Ok(Self { dtype, order: ByteOrder::Little }),
            DatatypeByteOrder::BigEndian => Ok(Self { dtype, order: ByteOrder::Big }),
            DatatypeByteOrder::Vax => Err(refused("VAX floats")),
        }
    }
}

/// hdf5-pure puts U+FFFD for bytes that are not UTF-8, which would make different strings equal. It
/// is taken for a character only in the type that h5py gives to text.
pub(super) fn check_text(datatype: &Datatype, strings: &[String]) -> Result<(), String> {
    let is_text =
        matches!(datatype, Datatype::VariableLength { charset: Some(CharacterSet::Utf8), .. });
    match strings.iter().position(|it| !is_text && it.contains(char::REPLACEMENT_CHARACTER)) {
        Some(index) => Err(format!("string {index} is not UTF-8")),
        None => Ok(()),
    }
}

fn float(layout: &FloatingPointLayout) -> Option<DType> {
    let has_fields = |exponent_size: u8, mantissa_size: u8| {
        *layout
            == FloatingPointLayout {
                bit_offset: 0,
                bit_precision: (1 + exponent_size + mantissa_size).into(),
                exponent_location: mantissa_size,
                exponent_size,
                mantissa_location: 0,
                mantissa_size,
                exponent_bias: (1 << (exponent_size - 1)) - 1,
            }
    };
    let floats = [(F64, 11, 52), (F32, 8, 23), (F16, 5, 10), (BF16, 8, 7)];
    floats.into_iter().find(|float| has_fields(float.1, float.2)).map(|float| float.0)
}
