//! Load and faults against the real Codex. `.ci/soak` runs it; see docs/reliability.md.

mod faults;
mod load;
#[allow(dead_code)]
#[path = "../../tests/live/rig.rs"]
mod rig;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

static PANICS: AtomicUsize = AtomicUsize::new(0);

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// The same number for the same seed and key, however tasks interleave.
fn random(key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (setting("SOAK_SEED", 1), key).hash(&mut hasher);
    hasher.finish()
}

/// What this process holds, and the Unix sockets of its network namespace.
#[derive(Debug, Clone, Copy)]
struct Held {
    threads: usize,
    descriptors: usize,
    sockets: usize,
}

impl Held {
    fn now() -> Self {
        let count = |dir| fs::read_dir(dir).unwrap().count();
        let sockets = fs::read_to_string("/proc/net/unix").unwrap().lines().count();
        Self { threads: count("/proc/self/task"), descriptors: count("/proc/self/fd"), sockets }
    }

    /// Whether no more than this is held, once all that is ending has ended.
    async fn is_regained(self) -> bool {
        let deadline = Instant::now() + Duration::from_secs(10);
        loop {
            let now = Self::now();
            if now.threads <= self.threads
                && now.descriptors <= self.descriptors
                && now.sockets <= self.sockets
            {
                return true;
            }
            if Instant::now() > deadline {
                eprintln!("leak: {self:?} became {now:?}");
                return false;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

async fn soak() -> bool {
    // The file watcher and the signal pipe are made once, and last as long as the process.
    let rig = rig::Rig::new();
    let mut live = rig::Live::start(rig.sandbox.options(rig::codex())).await;
    live.turn("hello").await;
    live.stop().await;
    drop(rig);
    tokio::time::sleep(Duration::from_millis(500)).await;
    let held = Held::now();

    let parts: Vec<_> = env::args().skip(1).collect();
    let is_wanted = |name: &str| parts.is_empty() || parts.iter().any(|part| name.contains(part));
    let mut is_sound = true;
    if is_wanted("load") {
        is_sound &= tokio::spawn(load::run()).await.is_ok();
        let is_clean = held.is_regained().await;
        println!("\nLeaks after the load: {}.\n", if is_clean { "none" } else { "some" });
        is_sound &= is_clean;
    }
    println!("| Fault | Trials | Endings | Failures | Leaks |\n|---|---|---|---|---|");
    for (fault, name) in faults::ALL.into_iter().filter(|(_, name)| is_wanted(name)) {
        is_sound &= faults::run(fault, name, held).await;
    }
    is_sound
}

fn main() -> ExitCode {
    rig::codex();
    if env::var_os("SOAK_DISK").is_none() {
        eprintln!("Codex {} is installed. The soak itself runs under .ci/soak.", rig::version());
        return ExitCode::SUCCESS;
    }
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANICS.fetch_add(1, Ordering::Relaxed);
        report(panic);
    }));
    let start = Instant::now();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.enable_all().thread_keep_alive(Duration::from_millis(50));
    let is_sound = runtime.build().unwrap().block_on(soak());
    let panics = PANICS.load(Ordering::Relaxed);
    let (version, seed) = (rig::version(), setting("SOAK_SEED", 1));
    println!("\nCodex {version}, seed {seed}: {panics} panics, {:.0?} in all.", start.elapsed());
    ExitCode::from(u8::from(!is_sound || panics > 0))
}
