//! Takes the clock and the entropy away from the operating system.
//!
//! std, tokio, rand, openraft and h2 all end in two calls to libc, and none of them offers a seam above that.
//! A program's own symbols win over libc's, so this file defines both, which cannot be done without `unsafe`.
//! Libraries also keep counters in statics, so a run needs a process to itself.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libc::{c_int, c_uint, clockid_t, timespec};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// Virtual milliseconds since the run began.
pub type Millis = u64;

const REAL: u64 = u64::MAX;
/// Leaves room for code that subtracts from an `Instant`.
const UPTIME_SECONDS: u64 = 1_000_000;

static NOW: AtomicU64 = AtomicU64::new(REAL);
static ENTROPY: Mutex<Option<StdRng>> = Mutex::new(None);

/// From here on time stands still between calls to `advance`, and all randomness follows from `seed`.
pub fn take_over(seed: u64) {
    NOW.store(0, Relaxed);
    *ENTROPY.lock() = Some(StdRng::seed_from_u64(seed));
}

pub fn now() -> Millis {
    NOW.load(Relaxed)
}

pub fn advance() {
    NOW.fetch_add(1, Relaxed);
}

/// # Safety
/// As for libc's: `time` must be writable.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    match now() {
        REAL => unsafe { libc::syscall(libc::SYS_clock_gettime, clock, time) as c_int },
        now => {
            let (seconds, nanoseconds) = (UPTIME_SECONDS + now / 1000, now % 1000 * 1_000_000);
            unsafe { time.write(timespec { tv_sec: seconds as _, tv_nsec: nanoseconds as _ }) };
            0
        }
    }
}

/// # Safety
/// As for libc's: `length` bytes at `buffer` must be writable.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, flags: c_uint) -> isize {
    let mut entropy = ENTROPY.lock();
    let Some(entropy) = entropy.as_mut() else {
        return unsafe { libc::syscall(libc::SYS_getrandom, buffer, length, flags) as isize };
    };
    for offset in 0..length {
        unsafe { buffer.add(offset).write(entropy.next_u32() as u8) };
    }
    length as isize
}
