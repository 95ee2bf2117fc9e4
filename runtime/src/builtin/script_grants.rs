//! Parses a shell script, and proposes the grants that would cover it.

use intent::{Grant, GrantOffer, ScriptOffer};
use tree_sitter::{Node, Parser};

const MAX_SCRIPT_BYTES: usize = 8 << 10;
/// A button's caption has room for this many.
const MAX_PREFIX_COUNT: usize = 3;
/// Programs whose first argument selects what they do.
const PROGRAMS_WITH_SUBCOMMANDS: &[&str] = &[
    "bazel", "bun", "bundle", "cargo", "cd", "composer", "deno", "docker", "dotnet", "gh", "git", "go", "gradle",
    "just", "kubectl", "make", "mix", "mvn", "node", "npm", "npx", "pip", "pnpm", "poetry", "python", "python3",
    "rake", "ruff", "swift", "uv", "yarn", "zig",
];
/// Subcommands after which one more word selects what the program does.
const NESTED_SUBCOMMANDS: &[&str] =
    &["-m", "compose", "dlx", "exec", "issue", "pip", "pr", "repo", "run", "run-script", "task", "tool", "x"];
/// Programs that have one purpose, whatever their arguments are.
const SINGLE_PURPOSE_PROGRAMS: &[&str] = &[
    "cat", "ctest", "diff", "eslint", "grep", "head", "jest", "ls", "mkdir", "mypy", "prettier", "pwd", "pytest",
    "rspec", "tail", "tox", "tsc", "vitest", "wc", "which",
];

/// Offers a prefix for each command of `script` if all have one. Otherwise it offers the exact script, unless the
/// script `leaves_sandbox`.
pub fn build_grant_offer(script: &str, leaves_sandbox: bool) -> GrantOffer {
    let commands = parse_commands(script).unwrap_or_default();
    let mut prefixes = Vec::new();
    for prefix in commands.iter().map(|words| select_prefix(words)).collect::<Option<Vec<_>>>().unwrap_or_default() {
        if !prefixes.contains(&prefix) {
            prefixes.push(prefix);
        }
    }
    let (grants, label) = if (1..=MAX_PREFIX_COUNT).contains(&prefixes.len()) {
        let label = format!("commands that start with {}", prefixes.join(" or "));
        let build_grant = if leaves_sandbox { Grant::UnsandboxedPrefix } else { Grant::CommandPrefix };
        (prefixes.into_iter().map(build_grant).collect(), label)
    } else if leaves_sandbox {
        return GrantOffer::None;
    } else {
        (vec![Grant::Command(script.to_owned())], "this exact command".to_owned())
    };
    let commands = commands.iter().map(|words| words.join(" ")).collect();
    GrantOffer::Script(ScriptOffer { commands, leaves_sandbox, grants, label })
}

/// Returns the words of each simple command, with their quotes. Returns `None` if `script` has anything but literal
/// words and list operators, such as an expansion, a redirection or an assignment.
fn parse_commands(script: &str) -> Option<Vec<Vec<&str>>> {
    // The grammar takes more characters for white space than bash does.
    let is_ambiguous = |character: char| {
        (character.is_whitespace() || character.is_control()) && !matches!(character, ' ' | '\t' | '\n')
    };
    if script.len() > MAX_SCRIPT_BYTES || script.contains(is_ambiguous) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(script, None).filter(|tree| !tree.root_node().has_error())?;
    let mut commands = Vec::new();
    let mut pending_nodes = vec![tree.root_node()];
    let mut parsed_end = 0;
    while let Some(node) = pending_nodes.pop() {
        match node.kind() {
            "program" | "list" | "pipeline" => {
                pending_nodes.extend(list_children(node).into_iter().rev());
                continue;
            }
            "command" => commands.push(parse_words(script, node)?),
            "&&" | "||" | ";" | "|" => {}
            _ => return None,
        }
        // The grammar skips some text, such as an escaped newline, which can join two words in bash.
        script.get(parsed_end..node.start_byte()).filter(|gap| gap.trim().is_empty())?;
        parsed_end = node.end_byte();
    }
    script[parsed_end..].trim().is_empty().then_some(commands)
}

fn parse_words<'a>(script: &'a str, command: Node) -> Option<Vec<&'a str>> {
    let nodes = list_children(command);
    let is_separator = |gap: &str| !gap.is_empty() && gap.trim_matches([' ', '\t']).is_empty();
    let are_separated =
        nodes.array_windows().all(|[left, right]| is_separator(&script[left.end_byte()..right.start_byte()]));
    let is_simple = are_separated && nodes.iter().all(|node| is_literal(script, *node));
    is_simple.then(|| nodes.iter().map(|node| &script[node.byte_range()]).collect())
}

fn is_literal(script: &str, node: Node) -> bool {
    let text = &script[node.byte_range()];
    match node.kind() {
        "command_name" | "concatenation" => {
            let parts = list_children(node);
            parts.iter().map(|part| part.byte_range().len()).sum::<usize>() == text.len()
                && parts.into_iter().all(|part| is_literal(script, part))
        }
        "word" | "number" => !text.contains(|character| " \t\n\\$`'\"<>|&;()#".contains(character)),
        "string" => !text.contains(['$', '`', '\\']),
        "raw_string" => true,
        _ => false,
    }
}

fn list_children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// Returns the words that say what a command does. Returns `None` if its other arguments could change that, as those of
/// `rm`, `sudo` or `bash` can.
fn select_prefix(words: &[&str]) -> Option<String> {
    let is_plain = |word: &str| {
        !word.starts_with('-')
            && word.chars().all(|character| character.is_alphanumeric() || "-_:./@".contains(character))
    };
    let is_local_script = words.first()?.starts_with("./") && is_plain(words[0]);
    let word_count = match *words {
        [program, ..] if SINGLE_PURPOSE_PROGRAMS.contains(&program) => 1,
        [program, ..] if !is_local_script && !PROGRAMS_WITH_SUBCOMMANDS.contains(&program) => return None,
        [_, subcommand, ref rest @ ..] if NESTED_SUBCOMMANDS.contains(&subcommand) => {
            rest.first().filter(|word| is_plain(word)).map(|_| 3)?
        }
        [_, subcommand, ..] if is_plain(subcommand) => 2,
        _ => return None,
    };
    Some(words[..word_count].join(" "))
}

#[cfg(test)]
mod tests {
    use intent::{Mode, PermissionPolicy, PermissionRequest, evaluate_permission};

    use super::*;

    fn is_covered(grants: &[Grant], script: &str, leaves_sandbox: bool) -> bool {
        let request = PermissionRequest {
            call: None,
            title: String::new(),
            detail: script.to_owned(),
            diffs: Vec::new(),
            confined: false,
            grant: build_grant_offer(script, leaves_sandbox),
        };
        evaluate_permission(Mode::Ask, grants.iter(), &request) == PermissionPolicy::Allow
    }

    #[test]
    fn prefix_covers_literal_arguments_and_lists_of_covered_commands() {
        let grants = ["npm test", "tail"].map(|prefix| Grant::CommandPrefix(prefix.to_owned()));
        for script in [
            "npm test",
            "  npm \t test\n",
            "npm test -- --grep='a; $(b)' \"c d\" src/*.js 12",
            "npm test && npm test -- a || npm test; npm test\nnpm test | tail -n 5",
        ] {
            assert!(is_covered(&grants, script, false), "{script}");
        }
    }

    #[test]
    fn prefix_does_not_cover_other_commands_expansions_redirections_or_assignments() {
        let grants = [Grant::CommandPrefix("npm test".to_owned())];
        for script in [
            "npm test; rm x",
            "npm test\nrm x",
            "npm test && rm x",
            "npm test || rm x",
            "npm test | rm x",
            "npm test & rm x",
            "npm test $(rm x)",
            "npm test `rm x`",
            "npm test \"$(rm x)\"",
            "npm test a\"`rm x`\"",
            "npm test <(rm x)",
            "npm test $x",
            "npm test ${x:=y}",
            "npm test $((x))",
            "npm test $'\\''; rm x #'",
            "npm test > x",
            "npm test 2>x",
            "> x npm test",
            "npm test < x",
            "npm test <<< x",
            "npm test <<E\n$(rm x)\nE",
            "PATH=. npm test",
            "PATH=.; npm test",
            "npm() { rm x; }; npm test",
            "(npm test)",
            "npm test # '\nrm x # '",
            "npm test\n\\\nrm x",
            "npm test\n\\rm x",
            "npm test\\\nx",
            "npm test\r",
            "npm test\u{a0}x",
            "npm test\\ x",
            "npm test'x'",
            "npm test 'x",
            "npm tests",
            "npm",
            "",
        ] {
            assert!(!is_covered(&grants, script, false), "{script:?}");
        }
    }

    #[test]
    fn only_unsandboxed_grant_covers_command_that_leaves_sandbox() {
        let ordinary_grants = [Grant::CommandPrefix("npm test".to_owned()), Grant::Command("npm test".to_owned())];
        assert!(!is_covered(&ordinary_grants, "npm test", true));
        assert!(is_covered(&[Grant::UnsandboxedPrefix("npm test".to_owned())], "npm test a", true));
    }

    #[test]
    fn offer_has_prefix_only_if_later_arguments_cannot_change_the_operation() {
        for (script, expected_label) in [
            ("cargo test --lib", "commands that start with cargo test"),
            ("npm run build -- -w", "commands that start with npm run build"),
            ("python3 -m pytest -q", "commands that start with python3 -m pytest"),
            ("./x test api", "commands that start with ./x test"),
            ("cd web && pytest a; pytest b", "commands that start with cd web or pytest"),
            ("ls; pwd; wc a; cat a", "this exact command"),
            ("rm x", "this exact command"),
            ("sudo make install", "this exact command"),
            ("python3 -c 1", "this exact command"),
            ("git -C a status", "this exact command"),
            ("npm run", "this exact command"),
            ("npm test; rm x", "this exact command"),
            ("npm test > x", "this exact command"),
        ] {
            let GrantOffer::Script(offer) = build_grant_offer(script, false) else { panic!("{script}") };
            assert_eq!(offer.label, expected_label, "{script}");
            assert!(is_covered(&offer.grants, script, false), "{script}");
        }
    }
}
