//! Locates the gateway, which is a Python module with no executable of its own.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

const MAX_SCRIPT_BYTES: u64 = 8192;
/// A launcher can start another launcher, or even itself.
const MAX_LAUNCHER_DEPTH: usize = 4;
/// Runs the gateway as `-m` would. Hermes would otherwise import these resources during its first model request, which
/// takes a third of a second.
const START_SCRIPT: &str = "\
import contextlib, runpy
with contextlib.suppress(ImportError): import openai.resources
runpy.run_module('tui_gateway.entry', run_name='__main__', alter_sys=True)";

/// Returns the command line that runs the gateway with the interpreter of the `hermes` script.
pub fn find_gateway() -> Option<Vec<String>> {
    let mut command_line = find_interpreter(which::which("hermes").ok()?)?;
    // Without -P, modules in the workspace would shadow those of Hermes.
    command_line.extend(["-P", "-c", START_SCRIPT].map(str::to_owned));
    Some(command_line)
}

/// Follows shell launchers from `script` to a Python interpreter.
fn find_interpreter(mut script: PathBuf) -> Option<Vec<String>> {
    for _ in 0..MAX_LAUNCHER_DEPTH {
        let mut bytes = Vec::new();
        File::open(&script).ok()?.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let shebang = text.lines().next()?.strip_prefix("#!")?;
        if shebang.contains("python") {
            return Some(shebang.split_whitespace().map(str::to_owned).collect());
        }
        let target = text.lines().find_map(parse_exec_target)?;
        if Path::new(target).file_name()?.to_str()?.starts_with("python") {
            return Some(vec![target.to_owned()]);
        }
        script = target.into();
    }
    None
}

/// Returns the absolute path that `line` executes. pip writes the second form if a path is too long for a shebang.
fn parse_exec_target(line: &str) -> Option<&str> {
    let arguments = ["exec ", "'''exec' "].into_iter().find_map(|prefix| line.trim_start().strip_prefix(prefix))?;
    let target = match arguments.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(&arguments[..1]).next(),
        None => arguments.split_whitespace().next(),
    };
    target.filter(|target| target.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn interpreter_is_found_behind_each_kind_of_launcher() {
        let directory = tempfile::tempdir().unwrap();
        let write_script = |name: &str, text: &str| {
            let path = directory.path().join(name);
            fs::write(&path, text.replace("DIRECTORY", directory.path().to_str().unwrap())).unwrap();
            path
        };
        let scripts = [
            write_script("console script", "#!/venv/bin/python\nimport sys"),
            write_script("a", "#!/usr/bin/env bash\nunset PYTHONPATH\nexec \"DIRECTORY/console script\" \"$@\""),
            write_script("b", "#!/usr/bin/env bash\nexec \"/venv/bin/python\" \"/source/hermes\" \"$@\""),
            write_script("c", "#!/bin/sh\n'''exec' /venv/bin/python \"$0\" \"$@\""),
        ];
        for script in scripts {
            assert_eq!(find_interpreter(script).unwrap(), ["/venv/bin/python"]);
        }
        assert_eq!(find_interpreter(write_script("loop", "#!/bin/sh\nexec DIRECTORY/loop")), None);
    }
}
