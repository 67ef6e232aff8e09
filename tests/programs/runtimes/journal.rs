//! journal SECONDS: a slow synchronous write among idle threads.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

#[inline(never)]
fn write_journal(mut file: &File) {
    file.write_all(&[0; 65536]).unwrap();
    file.sync_all().unwrap();
}

#[inline(never)]
fn handle_order(file: &File) -> Instant {
    write_journal(file);
    Instant::now()
}

fn main() {
    let end = Instant::now() + Duration::from_secs(std::env::args().nth(1).unwrap().parse().unwrap());
    let name = format!("/var/tmp/offcpu-test-{}", std::process::id());
    let file = File::create(&name).unwrap();
    std::fs::remove_file(name).unwrap();
    for _ in 0..8 {
        std::thread::spawn(std::thread::park);
    }
    println!("ready");
    while handle_order(&file) < end {
        std::thread::sleep(Duration::from_millis(2));
    }
}
