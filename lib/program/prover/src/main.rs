// SPDX-License-Identifier: BSD-3-Clause

//! Proves that confined code stays inside its arena, never sees an address, and ends.
//!
//! It reads one program from standard input, as `prove.c` writes it, and prints one line:
//! `proved`, or `refused INDEX REASON`. It trusts nothing that the rewriter says.

mod code;
mod fuel;
mod memory;

use std::io;

const CPU_SECONDS: libc::rlim_t = 20;
const MEMORY_BYTES: libc::rlim_t = 256 << 20;
/// Gives way to a reactor on the same core, but is not starved by its polling.
const NICENESS: libc::c_int = 5;

fn limit_self() -> io::Result<()> {
    for (resource, most) in [
        (libc::RLIMIT_CPU, CPU_SECONDS),
        (libc::RLIMIT_AS, MEMORY_BYTES),
        (libc::RLIMIT_CORE, 0),
    ] {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: both calls take a pointer to a live rlimit, and keep nothing.
        let failed = unsafe {
            libc::getrlimit(resource, &mut limit) != 0 || {
                limit.rlim_max = limit.rlim_max.min(most);
                limit.rlim_cur = limit.rlim_max;
                libc::setrlimit(resource, &limit) != 0
            }
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    // SAFETY: it takes no pointer, and raising one's own niceness cannot fail.
    unsafe { libc::nice(NICENESS) };
    Ok(())
}

fn main() -> io::Result<()> {
    limit_self()?;
    let code = code::Code::read(&mut io::stdin().lock())?;
    let verdict = code
        .check_shape()
        .and_then(|()| fuel::check(&code))
        .and_then(|()| memory::prove(&code));
    match verdict {
        Ok(()) => println!("proved"),
        Err(refusal) => println!("refused {} {}", refusal.at, refusal.reason),
    }
    Ok(())
}
