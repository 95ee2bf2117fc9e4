//! The real `decide`, `apply`, `Replica` and `Client` in a simulated world: several tabs, every kind of runtime, and a
//! network and a server that fail. After each step, a checker compares the session with what the agent really did.
//!
//! `SEEDS=100000` runs more seeds, from `FIRST_SEED`. `SEED=17` replays one, and prints its steps.

#![cfg(not(target_arch = "wasm32"))]

mod agent;
mod checker;
mod coverage;
mod ground_truth;
mod random;
mod server;
mod tab;
mod typing;
mod user;
mod words;
mod world;

use std::{collections::BTreeSet, env, panic, thread};

use coverage::Case;
use world::World;

/// Each thread stops after this many failures.
const MAX_REPORTED_SEEDS: usize = 8;

fn read_number(variable: &str) -> Option<u64> {
    env::var(variable).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

#[test]
fn invariants_hold_under_every_fault() {
    if let Some(seed) = read_number("SEED") {
        World::new(seed, true).run_to_completion();
        return;
    }
    let seed_count = read_number("SEEDS").unwrap_or(3000);
    let first_seed = read_number("FIRST_SEED").unwrap_or(0);
    let thread_count = thread::available_parallelism().map_or(1, usize::from);
    let run_shard = |first: usize| {
        let seeds = (first_seed + first as u64..first_seed + seed_count).step_by(thread_count);
        let mut covered = BTreeSet::new();
        let failed_seeds = seeds.filter(|&seed| {
            let result = panic::catch_unwind(|| World::new(seed, false).run_to_completion());
            result.map(|cases| covered.extend(cases)).is_err()
        });
        (failed_seeds.take(MAX_REPORTED_SEEDS).collect::<Vec<_>>(), covered)
    };
    let (failed_seeds, covered): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let shards: Vec<_> = (0..thread_count).map(|first| scope.spawn(move || run_shard(first))).collect();
        shards.into_iter().map(|shard| shard.join().unwrap()).unzip()
    });
    assert!(failed_seeds.concat().is_empty(), "replay each of {:?} with SEED", failed_seeds.concat());
    assert_eq!(covered.into_iter().flatten().collect::<BTreeSet<_>>(), Case::ALL.into());
}
