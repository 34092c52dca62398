//! Copying a tile with contiguous columns into one with contiguous rows, a vector at a time.

use std::slice;

use fearless_simd::prelude::*;

use super::tile::Tile;

/// Copies what suits the vectors, and gives the row and the column at which the rest starts.
///
/// # Safety
/// The tiles must be live, apart and of one size, with elements as wide as the lanes. `from` must have
/// a row step of 1, and `to` a column step of 1.
#[inline(always)]
pub(super) unsafe fn transpose<S: Simd, V: SimdBase<S>>(
    simd: S,
    from: Tile,
    to: Tile,
) -> [usize; 2] {
    let (source, target) = (from.first.cast::<V::Element>(), to.first.cast::<V::Element>());
    let (rows, cols) = (from.rows, from.cols);
    let (reads_densely, writes_densely) =
        (from.col_step == rows as isize, to.row_step == cols as isize);
    // SAFETY: the squares lie within the tiles. Where one side is thin, each vector runs on into the
    // next columns of a dense input, or into the next rows of a dense output, which are written later.
    unsafe {
        let ends = |row: usize, col: usize| {
            let source = source.add(row).offset(col as isize * from.col_step);
            [
                (source, from.col_step),
                (target.add(col).offset(row as isize * to.row_step), to.row_step),
            ]
        };
        match (rows, cols) {
            (2, _) if reads_densely => deal::<_, 2>(source, target, to.row_step, cols),
            (3, _) if reads_densely => deal::<_, 3>(source, target, to.row_step, cols),
            (_, 2) if writes_densely => zip::<_, 2>(source, target, from.col_step, rows),
            (_, 3) if writes_densely => zip::<_, 3>(source, target, from.col_step, rows),
            // Filling each row with its one element is faster.
            _ if from.col_step == 0 && cols >= V::LEN => return [0, 0],
            _ if rows >= V::LEN && cols >= V::LEN => {
                // The last square of each axis overlaps its neighbour instead of leaving a ragged edge.
                for col in (0..cols).step_by(V::LEN).map(|col| col.min(cols - V::LEN)) {
                    for row in (0..rows).step_by(V::LEN).map(|row| row.min(rows - V::LEN)) {
                        square::<S, V>(simd, ends(row, col), [V::LEN; 2]);
                    }
                }
            }
            _ => {
                let (is_flat, thin) = (rows < cols, rows.min(cols));
                if thin < 4 || !(if is_flat { reads_densely } else { writes_densely }) {
                    return [0, 0];
                }
                let done = rows.max(cols).saturating_sub(V::LEN / thin);
                if done < V::LEN {
                    return [0, 0];
                }
                for at in (0..done).step_by(V::LEN).map(|at| at.min(done - V::LEN)) {
                    match is_flat {
                        true => square::<S, V>(simd, ends(0, at), [V::LEN, thin]),
                        false => square::<S, V>(simd, ends(at, 0), [thin, V::LEN]),
                    }
                }
                return if is_flat { [0, done] } else { [done, 0] };
            }
        }
    }
    [rows, 0]
}

/// Deals `len` dense groups of `N` elements into `N` runs that are `step` apart.
#[inline(always)]
unsafe fn deal<T: Copy, const N: usize>(from: *const T, to: *mut T, step: isize, len: usize) {
    for i in 0..len {
        for run in 0..N {
            // SAFETY: the caller vouches for the groups and the runs.
            unsafe { to.offset(run as isize * step).add(i).write(from.add(i * N + run).read()) };
        }
    }
}

/// Undoes [`deal`].
#[inline(always)]
unsafe fn zip<T: Copy, const N: usize>(from: *const T, to: *mut T, step: isize, len: usize) {
    for i in 0..len {
        // SAFETY: the caller vouches for the runs and the groups.
        unsafe {
            let mut group = [from.add(i).read(); N];
            for (run, element) in group.iter_mut().enumerate().skip(1) {
                *element = from.offset(run as isize * step).add(i).read();
            }
            for (run, element) in group.into_iter().enumerate() {
                to.add(i * N + run).write(element);
            }
        }
    }
}

/// Loads some vectors, transposes `LEN` of them in registers, and stores some. Interleaving the two
/// halves `log2(LEN)` times does it.
#[inline(always)]
unsafe fn square<S: Simd, V: SimdBase<S>>(
    simd: S,
    [(from, from_step), (to, to_step)]: [(*mut V::Element, isize); 2],
    [loads, stores]: [usize; 2],
) {
    const MOST_LANES: usize = 16;
    let mut vectors = [V::splat(simd, Default::default()); MOST_LANES];
    for (i, vector) in vectors.iter_mut().enumerate().take(V::LEN) {
        if i < loads {
            // SAFETY: the caller vouches for so many runs of `LEN` elements.
            let run = unsafe { slice::from_raw_parts(from.offset(i as isize * from_step), V::LEN) };
            *vector = V::from_slice(simd, run);
        }
    }
    macro_rules! interleave_if_above {
        ($($lanes:literal),+) => {$(
            if V::LEN > $lanes {
                let before = vectors;
                for i in 0..V::LEN / 2 {
                    (vectors[2 * i], vectors[2 * i + 1]) = before[i].interleave(before[i + V::LEN / 2]);
                }
            }
        )+};
    }
    interleave_if_above!(1, 2, 4, 8);
    for (i, vector) in vectors.iter().enumerate().take(V::LEN) {
        if i < stores {
            // SAFETY: as for the loads.
            let run = unsafe { slice::from_raw_parts_mut(to.offset(i as isize * to_step), V::LEN) };
            vector.store_slice(run);
        }
    }
}
