//! tokio_shop faulty|fixed|busy SECONDS: four faults on the workers, the same work moved
//! off them, or nothing but tasks of 100 µs.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::task::{spawn, spawn_blocking};

const PAUSE: Duration = Duration::from_millis(20);

#[inline(never)]
fn save_order() {
    let path = format!("/var/tmp/offcpu-test-{}", std::process::id());
    let mut file = std::fs::File::create(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    // However fast the disk is, the call is long enough.
    let began = Instant::now();
    while began.elapsed() < PAUSE {
        file.write_all(&[7; 1 << 18]).unwrap();
        file.sync_all().unwrap();
    }
}

#[inline(never)]
fn back_off() -> Instant {
    std::thread::sleep(PAUSE);
    Instant::now()
}

#[inline(never)]
fn read_stock(stock: &Mutex<u64>) -> u64 {
    *stock.lock().unwrap()
}

#[inline(never)]
fn price_basket(length: Duration) -> u64 {
    let (began, mut price) = (Instant::now(), 1u64);
    while began.elapsed() < length {
        for _ in 0..500 {
            price = unsafe { std::ptr::read_volatile(&price) }.wrapping_mul(31) + 1;
        }
    }
    price
}

/// Returns once another thread holds the lock.
async fn restock(stock: Arc<Mutex<u64>>) {
    let (locked, is_locked) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        let _held = stock.lock().unwrap();
        locked.send(()).unwrap();
        std::thread::sleep(PAUSE);
    });
    is_locked.await.unwrap();
}

async fn serve(fixed: bool) {
    let stock = Arc::new(Mutex::new(0));
    let price = || price_basket(Duration::from_millis(30));
    if fixed {
        spawn_blocking(save_order).await.unwrap();
        tokio::time::sleep(PAUSE).await;
        restock(stock.clone()).await;
        spawn_blocking(move || read_stock(&stock)).await.unwrap();
        spawn_blocking(price).await.unwrap();
    } else {
        spawn(async { save_order() }).await.unwrap();
        spawn(async { back_off() }).await.unwrap();
        restock(stock.clone()).await;
        spawn(async move { read_stock(&stock) }).await.unwrap();
        let timed = async move {
            let began = Instant::now();
            price();
            began.elapsed()
        };
        println!("computed {}", spawn(timed).await.unwrap().as_nanos());
    }
    tokio::time::sleep(5 * PAUSE).await;
}

async fn saturate() {
    let brief = || async { price_basket(Duration::from_micros(100)) };
    let tasks: Vec<_> = (0..2000).map(|_| spawn(brief())).collect();
    for task in tasks {
        task.await.unwrap();
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let end = Instant::now() + Duration::from_secs_f64(arguments[2].parse().unwrap());
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).enable_all().build().unwrap();
    println!("ready");
    runtime.block_on(async {
        while Instant::now() < end {
            match arguments[1].as_str() {
                "busy" => saturate().await,
                mode => serve(mode == "fixed").await,
            }
        }
    });
}
