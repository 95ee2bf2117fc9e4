//! Selects functions to inline. A browser compiles each function on its first call, at a cost that is mostly per
//! function, so fewer functions hydrate sooner. Inlining in general enlarges the compressed bundle, but not where
//! nearly every instance of a generic function changes in the same way.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use wasmparser::{FunctionBody, Operator};

/// A generic function with fewer instances has too little repetition for the compressor to use.
const MIN_INSTANCE_COUNT: usize = 8;
/// The share of a caller's instances that must each have their own instance of the callee.
const MIN_INSTANCE_PERCENT: usize = 85;

pub struct FunctionInstance<'a> {
    pub index: u32,
    /// The name without generic arguments, which the instances of a generic function share.
    pub path: String,
    pub body: &'a FunctionBody<'a>,
}

/// Returns the indices of the functions to inline into their only caller.
pub fn select_inlined_functions(functions: &[FunctionInstance]) -> Result<BTreeSet<u32>> {
    let mut instance_counts = HashMap::<&str, usize>::new();
    let mut callers = HashMap::<u32, HashMap<u32, &str>>::new();
    for caller in functions {
        *instance_counts.entry(&caller.path).or_default() += 1;
        for operator in caller.body.get_operators_reader()? {
            if let Operator::Call { function_index } = operator? {
                callers.entry(function_index).or_default().insert(caller.index, &caller.path);
            }
        }
    }
    let mut callees_by_paths = HashMap::<(&str, &str), Vec<u32>>::new();
    for callee in functions {
        if let Some(callers) = callers.get(&callee.index).filter(|callers| callers.len() == 1) {
            for caller_path in callers.values() {
                callees_by_paths.entry((caller_path, &callee.path)).or_default().push(callee.index);
            }
        }
    }
    callees_by_paths.retain(|(caller_path, _), callees| {
        let instance_count = instance_counts[caller_path];
        instance_count >= MIN_INSTANCE_COUNT && callees.len() * 100 >= instance_count * MIN_INSTANCE_PERCENT
    });
    Ok(callees_by_paths.into_values().flatten().collect())
}
