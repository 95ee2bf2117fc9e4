//! Removes the exports of `wasm-streams`. Leptos links that crate for server functions, which the page does not use.

use anyhow::Result;
use wasm_encoder::ExportSection;
use wasmparser::ExportSectionReader;

/// Part of the name of each of that crate's exports. Only objects that the module creates can call them.
const UNUSED_NAME_PART: &str = "intounderlying";

pub fn remove_unused_exports(section: &ExportSectionReader) -> Result<ExportSection> {
    let mut exports = ExportSection::new();
    for export in section.clone() {
        let export = export?;
        if !export.name.contains(UNUSED_NAME_PART) {
            exports.export(export.name, export.kind.into(), export.index);
        }
    }
    Ok(exports)
}
