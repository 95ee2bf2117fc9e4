//! Minimizes the Brotli size of the bundle in the directory that is its argument. Trunk runs it after a release build.

mod exports;
mod functions;
mod imports;
mod inlining;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use wasm_encoder::{Module, RawSection};
use wasmparser::{Parser, Payload};

use crate::{
    exports::remove_unused_exports,
    functions::{NO_INLINE_SUFFIX, rewrite_functions},
    imports::shorten_imports,
};

const COMMON_FLAGS: &str = "--enable-bulk-memory --enable-nontrapping-float-to-int --enable-sign-ext \
    --enable-reference-types --enable-multivalue --enable-mutable-globals --flexible-inline-max-function-size 0";
/// More inlining or merging than this makes the file smaller, but its Brotli form up to a tenth larger.
const SIZE_FLAGS: &str = "--always-inline-max-function-size 2 --one-caller-inline-max-function-size 20 -Oz \
    --skip-pass=merge-similar-functions --skip-pass=reorder-functions --reorder-functions-by-name";

fn main() -> Result<()> {
    let directory = PathBuf::from(env::args_os().nth(1).context("the first argument must be the bundle's directory")?);
    let wasm_path = directory.join("frontend_bg.wasm");
    let script_path = directory.join("frontend.js");
    let wasm = fs::read(&wasm_path).with_context(|| format!("cannot read {}", wasm_path.display()))?;
    let mut script =
        fs::read_to_string(&script_path).with_context(|| format!("cannot read {}", script_path.display()))?;
    fs::write(&wasm_path, rewrite_module(&wasm, &mut script)?)?;
    fs::write(&script_path, script)?;

    // `--no-inline` applies to a whole run, so the selective inlining needs its own.
    run_wasm_opt(&wasm_path, &format!("--debuginfo --no-inline=*{NO_INLINE_SUFFIX} --inlining"))?;
    run_wasm_opt(&wasm_path, SIZE_FLAGS)
}

fn run_wasm_opt(wasm_path: &Path, flags: &str) -> Result<()> {
    let mut wasm_opt = Command::new("wasm-opt");
    wasm_opt.arg(wasm_path).arg("--output").arg(wasm_path).args(COMMON_FLAGS.split(' ')).args(flags.split(' '));
    let status = wasm_opt.status().context("cannot run wasm-opt")?;
    ensure!(status.success(), "wasm-opt failed with {status}");
    Ok(())
}

/// `script` is the JavaScript that provides the module's imports.
fn rewrite_module(wasm: &[u8], script: &mut String) -> Result<Vec<u8>> {
    let payloads = Parser::new(0).parse_all(wasm).collect::<Result<Vec<_>, _>>()?;
    let imports = shorten_imports(&payloads, script)?;
    let (code, names) = rewrite_functions(&payloads, imports.len())?;
    let mut module = Module::new();
    for payload in &payloads {
        match payload {
            Payload::ImportSection(_) => module.section(&imports),
            Payload::ExportSection(exports) => module.section(&remove_unused_exports(exports)?),
            Payload::CodeSectionStart { .. } => module.section(&code),
            Payload::CustomSection(_) => continue,
            _ if let Some((id, range)) = payload.as_section() => {
                module.section(&RawSection { id, data: &wasm[range.start as usize..range.end as usize] })
            }
            _ => continue,
        };
    }
    module.section(&names);
    Ok(module.finish())
}
