//! The short cut for values such as `-0.012345678`, which nearly all of a word vector's are. It has
//! no branch on the number of digits, since that would be mispredicted for every other value.

use crate::text::short::{digits_and_others, join_digits};

/// More than the digits past the 16th place can add.
const CUT_OFF: f64 = 2e-16;
/// More than the sum below can be off by, as a share of it.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// The correctly rounded value of one digit, a point and up to 24 more digits, and their length. It
/// declines other text, the end of a line, and values that are nearly halfway between two `f32`.
#[inline(always)]
pub(super) fn prefix(text: &[u8]) -> Option<(f32, usize)> {
    let text: &[u8; 27] = text.first_chunk()?;
    let sign = usize::from(text[0] == b'-');
    let [whole @ b'0'..=b'9', b'.', fraction @ ..] = &text[sign..] else { return None };
    let ([first, second, third, ..], _) = fraction.as_chunks() else { return None };
    let (high, high_count) = eight_places(first, true);
    let (low, low_count) = eight_places(second, high_count == 8);
    let (_, more) = eight_places(third, low_count == 8);

    let near = f64::from(whole - b'0') + f64::from(high) * 1e-8 + f64::from(low) * 1e-16;
    let [least, most] = [near * (1.0 - ROUNDING), near * (1.0 + ROUNDING) + CUT_OFF];
    let value = f32::from_bits((least as f32).to_bits() | (sign as u32) << 31);
    (least as f32 == most as f32).then_some((value, sign + 2 + high_count + low_count + more))
}

/// The digits that start `text`, filled up to eight with zeros, and their count. There are none
/// unless the number `goes_on` here.
#[inline(always)]
fn eight_places(text: &[u8; 8], goes_on: bool) -> (u32, usize) {
    let (word, others) = digits_and_others(text);
    let others = others | u64::from(!goes_on) << 7;
    let first_other = (others & others.wrapping_neg()) >> 7;
    (join_digits(word & first_other.wrapping_sub(1)) as u32, others.trailing_zeros() as usize / 8)
}

#[cfg(test)]
mod tests {
    use super::prefix;

    #[test]
    fn what_it_takes_is_what_the_standard_library_parses() {
        let mut taken = 0;
        for bits in (1e-4f32.to_bits()..9.9f32.to_bits()).step_by(4099) {
            let value = f64::from(f32::from_bits(bits));
            let halfway = value.midpoint(f32::from_bits(bits + 1).into());
            for (number, places) in [(value, bits % 24), (-halfway, 14 + bits % 10)] {
                let text = format!("{number:.*}", 1 + places as usize);
                if let Some(found) = prefix(format!("{text} 12345678901234567890123456").as_bytes())
                {
                    let expected: f32 = text.parse().unwrap();
                    assert_eq!((found.0.to_bits(), found.1), (expected.to_bits(), text.len()));
                    taken += 1;
                }
            }
        }
        assert!(taken > 30_000, "only {taken} took the short cut");
    }
}
