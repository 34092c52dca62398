//! Short decimals, eight digits at a time. Most numbers in tables are short, and a loop over
//! their digits would mispredict its end for nearly each one.

const POWERS: [u64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];

/// A number of at most seven digits on either side of its point, and no exponent.
pub(super) struct Short {
    pub(super) is_negative: bool,
    /// The magnitude is `digits / scale`. Both are below 2^53, so an f64 holds them exactly.
    pub(super) digits: u64,
    pub(super) scale: u64,
    pub(super) len: usize,
}

impl Short {
    /// The number that starts `text`. Declines near the end of the text, too.
    #[inline(always)]
    pub(super) fn prefix(text: &[u8]) -> Option<Self> {
        let text: &[u8; 17] = text.first_chunk()?;
        let is_negative = text[0] == b'-';
        let start = usize::from(is_negative);
        let (mut digits, count) = leading_digits(&text[start..])?;
        let (mut scale, mut len) = (1, start + count);
        if text[len] == b'.' {
            let (fraction, count) = leading_digits(&text[len + 1..])?;
            scale = POWERS[count];
            (digits, len) = (digits * scale + fraction, len + 1 + count);
        }
        (!text[len].eq_ignore_ascii_case(&b'e')).then_some(Self { is_negative, digits, scale, len })
    }
}

/// The value and count of the digits that start `text`, if there are one to seven.
#[inline(always)]
fn leading_digits(text: &[u8]) -> Option<(u64, usize)> {
    let (word, others) = digits_and_others(text.first_chunk()?);
    let count = others.trailing_zeros() as usize / 8;
    // Zeros shift in before the first digit.
    (1..8).contains(&count).then(|| (join_digits(word << (64 - 8 * count)), count))
}

/// Each byte as the value of a digit, and the top bits of those that are none. Both hold only up to
/// the first that is none, since a carry reaches the bytes after it.
#[inline(always)]
pub(crate) fn digits_and_others(text: &[u8; 8]) -> (u64, u64) {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_le_bytes(*text) ^ (u64::from(b'0') * EACH_BYTE);
    (word, (word.wrapping_add(0x76 * EACH_BYTE) | word) & (0x80 * EACH_BYTE))
}

/// The number that eight digits spell. Neighbours join into twos, fours and eight.
#[inline(always)]
pub(crate) fn join_digits(ones: u64) -> u64 {
    let twos = ones.wrapping_mul(10).wrapping_add(ones >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = twos.wrapping_mul(100).wrapping_add(twos >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000).wrapping_add(fours >> 32) & 0xffff_ffff
}
