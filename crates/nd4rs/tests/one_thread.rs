//! Where there are no threads to be had, every kind of parallel work goes on with the caller's.
//! Each test needs a process whose pool has not started, so it runs itself again as a program.
#![cfg(unix)]

use std::process::Command;
use std::{env, thread};

use nd4rs::codec::{CompressedArray, Gzip};
use nd4rs::prelude::*;

/// Runs `test` in a new process with these variables.
fn in_new_process(name: &str, variables: &[(&str, &str)], test: impl FnOnce()) {
    if env::var_os("ND4RS_TEST_CHILD").is_some() {
        return test();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", name, "--test-threads=1", "--nocapture"]);
    command.envs([("ND4RS_TEST_CHILD", "1"), ("RAYON_NUM_THREADS", "4")]);
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let has_passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(output.status.success() && has_passed && output.stderr.is_empty(), "{output:?}");
}

/// Each step is large enough to ask for threads.
fn work() -> nd4rs::Result<()> {
    const SIDE: usize = 256;
    let ones = NdArray::ones([1000, 1000], DType::F32)?;
    assert_eq!((&ones + &ones).sum(..)?.item::<f32>()?, 2e6);
    assert_eq!(NdArray::from(CompressedArray::compress(&ones, &Gzip)?.decompress()?), ones);
    let folder = tempfile::tempdir()?;
    for (name, array) in
        [("x.npy", ones.clone()), ("x.csv", NdArray::ones([300, 300], DType::F64)?)]
    {
        array.save(folder.path().join(name))?;
        assert_eq!(NdArray::load(folder.path().join(name))?, array);
    }

    // The eigenvalues of the identity plus a matrix of ones are 1, and once the side plus 1.
    let identity = NdArray::eye(SIDE, DType::F64)?;
    let (a, greatest) = (&identity + 1.0, SIDE as f64 + 1.0);
    let is_greatest = |x: NdArray| x.max(..)?.item::<f64>().map(|x| (x - greatest).abs() < 1e-9);
    assert!(is_greatest(linalg::det(&a)?)?);
    assert!(is_greatest(linalg::eigh(&a)?.0)?);
    assert!(is_greatest(linalg::eigvals(&a)?)?);
    assert!(is_greatest(linalg::svd(&a)?.1)?);
    let ((q, r), l) = (linalg::qr(&a)?, linalg::cholesky(&a)?);
    let products =
        [q.matmul(&r)?, l.matmul(&l.transpose())?, a.matmul(&linalg::inverse(&a)?)? + 1.0];
    for product in products {
        assert!((product - &a).abs()?.max(..)?.item::<f64>()? < 1e-9);
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn work_goes_on_when_no_thread_can_be_spawned() {
    let stack = (1u64 << 60).to_string();
    in_new_process(
        "work_goes_on_when_no_thread_can_be_spawned",
        &[("RUST_MIN_STACK", &stack)],
        || {
            assert!(thread::Builder::new().spawn(|| {}).is_err());
            work().unwrap();
        },
    );
}

/// Runs `test` in a forked child, which an alarm ends if it hangs.
fn in_forked_child(test: fn() -> nd4rs::Result<()>) {
    // SAFETY: the child runs only `test`, and ends without returning.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(300);
            libc::_exit(i32::from(!matches!(std::panic::catch_unwind(test), Ok(Ok(())))));
        }
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
}

#[test]
fn work_goes_on_in_a_forked_child() {
    in_new_process("work_goes_on_in_a_forked_child", &[], || {
        // The program's own use of rayon, before the library has seen any of it.
        rayon::join(|| {}, || {});
        in_forked_child(work);
        work().unwrap();
        in_forked_child(work);
    });
}

#[test]
fn a_forked_child_finds_the_memory_pool_unlocked() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    in_new_process("a_forked_child_finds_the_memory_pool_unlocked", &[], || {
        static IS_DONE: AtomicBool = AtomicBool::new(false);
        nd4rs::pool::trim();
        let locker = thread::spawn(|| {
            while !IS_DONE.load(Relaxed) {
                nd4rs::pool::stats();
            }
        });
        for _ in 0..50 {
            in_forked_child(|| NdArray::zeros([4096], DType::F32).map(drop));
        }
        IS_DONE.store(true, Relaxed);
        locker.join().unwrap();
    });
}
