//! Slices, einsum equations and names, and arrays through serde.
#![no_main]

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, SliceItem};
use nd_fuzz::files::assert_same;
use nd_fuzz::graphs::small_array;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = (serde_json::from_slice::<Buffer>(bytes), postcard::from_bytes::<Buffer>(bytes));
    let arrays = [serde_json::from_slice(bytes).ok(), postcard::from_bytes(bytes).ok()];
    for array in arrays.iter().flatten() {
        let json = serde_json::to_vec::<HostArray>(array).unwrap();
        assert_same(array, &serde_json::from_slice(&json).unwrap());
        let packed = postcard::to_allocvec(array).unwrap();
        assert_same(array, &postcard::from_bytes(&packed).unwrap());
    }

    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Ok(dtype) = text.parse::<DType>() {
        assert_eq!(dtype.to_string().parse::<DType>().unwrap(), dtype);
    }
    let _ = text.parse::<nd_io::Format>();
    let _ = text.parse::<nd_dl4j::Release>();
    let _ = text.parse::<nd_ops::Device>();

    let operands = [&[2, 2][..], &[2, 3], &[3, 1, 2]].map(|shape| small_array(shape).unwrap());
    if let Ok(items) = text.split(',').map(str::parse).collect::<Result<Vec<SliceItem>, _>>()
        && let Ok(view) = operands[2].slice(&items)
    {
        view.to_vec::<f32>().unwrap();
    }
    let _ = nd_ops::einsum(text, operands.iter().take(text.split(',').count()));
});
