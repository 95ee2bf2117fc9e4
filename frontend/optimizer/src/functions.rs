//! Replaces the functions that a release does not need with traps, and groups similar functions.

use std::collections::HashMap;

use anyhow::{Result, bail};
use wasm_encoder::{CodeSection, Function, NameMap, NameSection};
use wasmparser::{KnownCustom, Name, Payload};

use crate::inlining::{FunctionInstance, select_inlined_functions};

/// Ends the name of each function that the first run of wasm-opt must not inline.
pub const NO_INLINE_SUFFIX: &str = "_no_inline";

/// The functions that start a panic, which ends in a trap anyway. Without them, wasm-opt removes the code that builds
/// each panic's message, as the unstable `panic = "immediate-abort"` would. A debug build keeps the messages.
const PANIC_PATH_PREFIXES: [&str; 11] = [
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::capacity_overflow",
    "alloc::raw_vec::handle_error",
    "core::cell::panic_",
    "core::option::expect_failed",
    "core::option::unwrap_failed",
    "core::panicking::",
    "core::result::unwrap_failed",
    "core::slice::index::slice_index_fail",
    "core::str::slice_error_fail",
    "std::thread::local::panic_",
];

/// Leptos keeps a pointer to `hydrate_async` of every view, so the linker cannot remove it. Only `hydrate_lazy` calls
/// it, and the page uses `hydrate_body`.
///
/// The compiler merges identical functions under one of their names, so most names prove little. These do: the poll
/// function of an async body contains its own source location, and the function that boxes it contains its vtable.
const LAZY_HYDRATION_PATH_SUFFIXES: [&str; 3] =
    ["hydrate_async::{closure#0}", "hydrate_async::::{closure#0}", "into_any::hydrate_async::"];

/// Returns the new bodies, and names that sort the instances of a generic function next to each other, where they
/// compress better. The indices of the module's own functions start at `import_count`.
pub fn rewrite_functions(payloads: &[Payload], import_count: u32) -> Result<(CodeSection, NameSection)> {
    let functions = list_functions(payloads, import_count)?;
    let inlined_indices = select_inlined_functions(&functions)?;
    let mut trap = Function::new([]);
    trap.instructions().unreachable().end();
    let mut code = CodeSection::new();
    let mut sort_keys = NameMap::new();
    for FunctionInstance { index, path, body } in functions {
        if is_removable(&path) {
            code.function(&trap);
        } else {
            code.raw(body.as_bytes());
        }
        let suffix = if inlined_indices.contains(&index) { "" } else { NO_INLINE_SUFFIX };
        sort_keys.append(index, &format!("{path}{:07}_{index}{suffix}", body.as_bytes().len()));
    }
    let mut name_section = NameSection::new();
    name_section.functions(&sort_keys);
    Ok((code, name_section))
}

fn list_functions<'a>(payloads: &'a [Payload], import_count: u32) -> Result<Vec<FunctionInstance<'a>>> {
    let names = read_function_names(payloads)?;
    let bodies = payloads.iter().filter_map(|payload| match payload {
        Payload::CodeSectionEntry(body) => Some(body),
        _ => None,
    });
    let build_instance = |(index, body)| {
        let name = names.get(&index).copied().unwrap_or_default();
        FunctionInstance { index, path: strip_crate_hashes(&strip_generic_arguments(name)), body }
    };
    Ok((import_count..).zip(bodies).map(build_instance).collect())
}

fn is_removable(path: &str) -> bool {
    PANIC_PATH_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || LAZY_HYDRATION_PATH_SUFFIXES.iter().any(|suffix| path.ends_with(suffix))
}

fn read_function_names<'a>(payloads: &[Payload<'a>]) -> Result<HashMap<u32, &'a str>> {
    for payload in payloads {
        if let Payload::CustomSection(section) = payload
            && let KnownCustom::Name(subsections) = section.as_known()
        {
            for subsection in subsections {
                if let Name::Function(names) = subsection? {
                    return names
                        .into_iter()
                        .map(|naming| Ok(naming.map(|naming| (naming.index, naming.name))?))
                        .collect();
                }
            }
        }
    }
    bail!("the WASM file has no function names: build it without `strip`")
}

/// Turns `core[6a51]::panicking` into `core::panicking`.
fn strip_crate_hashes(name: &str) -> String {
    name.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect()
}

/// Turns `<Vec<T> as Clone>::clone::<A>` into `<Vec as Clone>::clone::`.
fn strip_generic_arguments(name: &str) -> String {
    let mut stripped = String::new();
    let mut depth = 0;
    let mut max_depth = i32::from(name.starts_with('<'));
    for character in name.replace("->", "").chars() {
        depth += i32::from(character == '<');
        if depth <= max_depth {
            stripped.push(character);
        }
        depth -= i32::from(character == '>');
        max_depth = max_depth.min(depth);
    }
    stripped
}
