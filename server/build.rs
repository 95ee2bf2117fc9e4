//! Embeds the browser bundle. `MIDTURN_BUNDLE` is a directory that Trunk has built. If it is unset, this script runs
//! Trunk, so that `cargo install` never yields a binary without the bundle.

use std::{
    env,
    fmt::Write as _,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BUNDLE_SOURCES: [&str; 8] =
    ["Cargo.lock", "Trunk.toml", "app", "client", "frontend", "intent", "protocol", "style"];

fn main() -> ExitCode {
    if let Err(error) = embed_bundle() {
        println!("cargo::error={error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn embed_bundle() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let release = env::var("PROFILE")? == "release";
    println!("cargo::rerun-if-env-changed=MIDTURN_BUNDLE");
    let bundle = match env::var_os("MIDTURN_BUNDLE") {
        Some(directory) => watch_path(root.join(directory)),
        None => run_trunk(&root, &out, release)?,
    };
    if !bundle.join("frontend_bg.wasm").exists() {
        return Err(format!("{} has no browser bundle. `./x debug` builds one.", bundle.display()).into());
    }

    let mut files: Vec<_> = fs::read_dir(&bundle)?.flatten().filter(|file| file.path().is_file()).collect();
    files.sort_by_key(fs::DirEntry::file_name);
    let (mut hash, mut table) = (DefaultHasher::new(), String::new());
    for file in files.iter().filter(|file| file.file_name() != "index.html") {
        let (name, path, bytes) = (file.file_name(), file.path(), fs::read(file.path())?);
        (&name, &bytes).hash(&mut hash);
        let mut brotli = "None".to_owned();
        if release {
            let compressed_path = out.join(&name).with_added_extension("br");
            brotli::BrotliCompress(
                &mut bytes.as_slice(),
                &mut fs::File::create(&compressed_path)?,
                &Default::default(),
            )?;
            brotli = format!("Some(include_bytes!({compressed_path:?}))");
        }
        writeln!(table, "File {{ name: {name:?}, plain: include_bytes!({path:?}), brotli: {brotli} }},")?;
    }
    println!("cargo::rustc-env=MIDTURN_BUNDLE_HASH={:016x}", hash.finish());
    Ok(fs::write(out.join("bundle.rs"), format!("&[{table}]"))?)
}

fn watch_path(path: PathBuf) -> PathBuf {
    println!("cargo::rerun-if-changed={}", path.display());
    path
}

fn run_trunk(root: &Path, out: &Path, release: bool) -> Result<PathBuf> {
    for source in BUNDLE_SOURCES {
        watch_path(root.join(source));
    }
    check_tools(root)?;
    let bundle = out.join("dist");
    let mut trunk = Command::new("trunk");
    trunk.current_dir(root).args(["build", "--locked", "--dist"]).arg(&bundle).args(release.then_some("--release"));
    // The outer cargo holds the lock on its target directory, and its lint wrapper does not apply to this build.
    trunk.env("CARGO_TARGET_DIR", out.join("target")).env_remove("RUSTC_WORKSPACE_WRAPPER");
    // Host flags may not suit WASM, but server and browser must agree on `erase_components`, which `cargo install
    // --git` omits.
    let erased = env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some();
    trunk.env("CARGO_ENCODED_RUSTFLAGS", if erased { "--cfg=erase_components" } else { "" });
    if !trunk.status()?.success() {
        return Err("Trunk could not build the browser bundle. Its output is below.".into());
    }
    Ok(bundle)
}

fn check_tools(root: &Path) -> Result<()> {
    let capture_stdout = |program: &str, args: &[&str]| {
        let output = Command::new(program).args(args).output();
        output.map_or_else(|_| String::new(), |output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let lock = fs::read_to_string(root.join("Cargo.lock"))?;
    let locked = lock.split("name = \"wasm-bindgen\"").nth(1).and_then(|rest| rest.split('"').nth(1));
    let bindgen = locked.ok_or("Cargo.lock does not list wasm-bindgen")?;
    let wasm_libraries =
        capture_stdout(&env::var("RUSTC")?, &["--print", "target-libdir", "--target", "wasm32-unknown-unknown"]);
    let tools = [
        (Path::new(&wasm_libraries).is_dir(), "rustup target add wasm32-unknown-unknown".to_owned()),
        (!capture_stdout("trunk", &["--version"]).is_empty(), "cargo install --locked trunk".to_owned()),
        (
            capture_stdout("wasm-bindgen", &["--version"]).split(' ').nth(1) == Some(bindgen),
            format!("cargo install --locked wasm-bindgen-cli --version {bindgen}"),
        ),
        (!capture_stdout("wasm-opt", &["--version"]).is_empty(), "cargo install --locked wasm-opt".to_owned()),
    ];
    let missing: Vec<_> = tools.into_iter().filter(|(found, _)| !found).map(|(_, command)| command).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(format!("Midturn's pages cannot be built until you run: {}", missing.join(" && ")).into())
}
