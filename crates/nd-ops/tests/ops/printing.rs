//! How arrays and errors print.

use insta::assert_snapshot;
use nd_core::{DType, Error, Result, s};
use nd_ops::{NdArray, array, nn};

#[test]
fn arrays_print_as_in_numpy() -> Result<()> {
    assert_snapshot!(array![[1.5f32, -20.0], [0.25, f32::NAN]], @r"
    [[  1.5  -20.  ]
     [  0.25    nan]]
    ");
    assert_snapshot!(array![-7.601019460707903e-4, 1.0, 1e-9], @"[-7.60101946e-04  1.00000000e+00  1.00000000e-09]");
    assert_snapshot!(NdArray::arange(-4, 8, 1, DType::I8)?.reshape([2, 2, 3])?, @r"
    [[[-4 -3 -2]
      [-1  0  1]]

     [[ 2  3  4]
      [ 5  6  7]]]
    ");
    assert_snapshot!(array![true, false], @"[ true false]");
    assert_snapshot!(NdArray::scalar(0.1f32), @"0.1");
    assert_snapshot!(format!("{:.2}", array![1.23456, 10.0]), @"[ 1.23 10.  ]");
    assert_snapshot!(NdArray::from_strings(["a\u{1b}[2J", "é"], 2)?, @r#"["a\u{1b}[2J" "é"]"#);
    assert_snapshot!(format!("{:?}", NdArray::zeros([0, 3], DType::BF16)?), @"bf16 [0, 3] []");
    Ok(())
}

#[test]
fn a_width_prints_each_element_as_rust_would() -> Result<()> {
    macro_rules! check {
        ($($flags:literal),+; $values:expr) => {$(
            let cells = $values.map(|value| format!($flags, value));
            assert_eq!(format!($flags, NdArray::from_nested(&$values)?), format!("[{}]", cells.join(" ")));
            assert_eq!(format!($flags, NdArray::scalar($values[0])), cells[0]);
        )+};
    }
    check!("{:10.2}", "{:<9.1}", "{:*^+10.3}", "{:09.2}", "{:7.0}"; [3.0f32, -0.126, 1e-7, 1234.5]);
    check!("{:6}", "{:<6}", "{:+05}", "{:_>6.2}"; [12, -7, 0]);
    assert_snapshot!(format!("{:6}", array![1.5, -20.25]), @"[  1.5  -20.25]");
    assert_snapshot!(format!("{:+}", array![1.5, -2.0, f64::NAN]), @"[+1.5 -2.   nan]");
    assert_snapshot!(format!("{:05.1}", array![f64::NAN, -f64::INFINITY]), @"[  nan  -inf]");
    assert_snapshot!(format!("{:3.1}", array![[1.0], [1000.0]]), @r"
    [[   1.0]
     [1000.0]]
    ");
    assert_snapshot!(format!("{:5.1}", NdArray::from_strings(["é", "ab"], 2)?), @r#"["é"   "ab" ]"#);
    assert_snapshot!(format!("{:5.1?}", array![1.0f32]), @"f32 [1] [  1.0]");
    Ok(())
}

#[test]
fn f32_prints_with_its_own_digits() {
    for value in [0.1f32, 551_717.44, 16_777_216.0, 1.1e-10, 3.402_823_5e38, 1e-45, 1e8] {
        let text = NdArray::scalar(value).to_string();
        // Rust prints the fewest digits that read back as the same f32.
        assert_eq!(text.parse::<f64>(), value.to_string().parse(), "{text}");
    }
}

#[test]
fn large_arrays_are_abbreviated() -> Result<()> {
    let x = NdArray::arange(0, 2000, 1, DType::U16)?.reshape([40, 50])?;
    assert_snapshot!(x, @r"
    [[   0    1    2 ...   47   48   49]
     [  50   51   52 ...   97   98   99]
     [ 100  101  102 ...  147  148  149]
     ...
     [1850 1851 1852 ... 1897 1898 1899]
     [1900 1901 1902 ... 1947 1948 1949]
     [1950 1951 1952 ... 1997 1998 1999]]
    ");
    assert_eq!(
        format!("{x:#}").split_whitespace().filter(|word| word.contains(char::is_numeric)).count(),
        2000
    );
    let vast = NdArray::scalar(1u8).broadcast_to([2; 60])?;
    assert!(vast.to_string().len() < 1 << 20);
    Ok(())
}

#[test]
fn errors_name_the_op_and_what_arrived() -> Result<()> {
    let x = NdArray::zeros([2, 3], DType::I32)?;
    let errors = [
        x.try_add(array![1, 2, 3, 4]),
        x.try_add(array![1u64]),
        x.try_add(1i64 << 40),
        x.try_div(&x),
        x.matmul(&NdArray::zeros([4, 5], DType::I32)?),
        x.reshape([4, 2]),
        x.slice(s![0, 3]),
        x.permute([0, 0]),
        x.sum(2),
        x.slice(s![..0])?.max(0),
        nn::softmax(&x, -3),
        array![true].try_add(true),
        NdArray::from_strings(["a"], 1)?.exp(),
        NdArray::from_nested(&vec![vec![1], vec![2, 3]]),
        NdArray::arange(0, 300, 1, DType::U8),
        NdArray::zeros([1; 65], DType::U8),
        NdArray::zeros([1 << 40, 1 << 40], DType::U8),
        NdArray::zeros(1 << 60, DType::U8),
    ];
    assert_snapshot!(errors.map(|error| format!("{:?}", error.unwrap_err())).join("\n"), @r"
    add: shapes [2, 3] and [4] do not broadcast (Shape)
    add: no type holds both i32 and u64; cast one of them (DType)
    add: 1099511627776 does not fit i32 (Value)
    div: integer division by zero (Value)
    matmul: inner sizes differ: [2, 3] x [4, 5] (Shape)
    reshape: the 6 elements of [2, 3] do not make the shape [4, 2] (Shape)
    slice: index 3 is out of range for axis 1 of [2, 3] (Index)
    permute: axis 0 is named twice (Index)
    sum: axis 2 is out of range for rank 2 (Index)
    max: there is no answer over an empty axis of [0, 3] (Shape)
    softmax: axis -3 is out of range for rank 2 (Index)
    add: not defined for bool; cast the array first (DType)
    exp: not defined for strings (DType)
    from_nested: a list of 2 stands among lists of 1 (Shape)
    arange: 256 does not fit u8 (Value)
    rank 65 is above the limit of 64 (Limit)
    shape [1099511627776, 1099511627776] has too many elements to address (Limit)
    cannot allocate 1152921504606846976 bytes (OutOfMemory)
    ");
    assert_eq!(size_of::<Error>(), size_of::<usize>());
    Ok(())
}

#[test]
#[should_panic = "mul: shapes [2] and [3] do not broadcast"]
fn operators_panic_with_the_same_message() {
    let _ = array![1, 2] * array![1, 2, 3];
}
