//! Shortens import names. Each one from wasm-bindgen ends in a hash, which does not compress and is in both files.

use anyhow::{Result, bail, ensure};
use wasm_encoder::{EntityType, ImportSection};
use wasmparser::{Payload, TypeRef};

/// Returns the renamed imports, which are all functions, and renames them in `script` too.
pub fn shorten_imports(payloads: &[Payload], script: &mut String) -> Result<ImportSection> {
    let mut imports = ImportSection::new();
    for payload in payloads {
        let Payload::ImportSection(section) = payload else { continue };
        for import in section.clone().into_imports() {
            let import = import?;
            let TypeRef::Func(type_index) = import.ty else { bail!("the import {} is not a function", import.name) };
            ensure!(script.matches(import.name).count() == 1, "the script must name {} exactly once", import.name);
            let short_name = format!("_{}", imports.len());
            *script = script.replace(import.name, &short_name);
            imports.import(import.module, &short_name, EntityType::Function(type_index));
        }
    }
    Ok(imports)
}
