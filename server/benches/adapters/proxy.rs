//! A stdio proxy between Midturn and an agent. It overwrites each timestamp that it forwards with the current time,
//! which excludes the agent's own latency from a measurement.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{Command, Stdio},
    thread,
};

use scripted_model::get_unix_micros;

/// A timestamp is `@` followed by the microseconds since the Unix epoch.
const TIMESTAMP_DIGITS: usize = 16;

/// Returns the byte offset of the digits and the value of each timestamp in `text`.
pub fn find_timestamps(text: &str) -> impl Iterator<Item = (usize, u64)> {
    text.match_indices('@')
        .filter_map(|(at, _)| Some((at + 1, text.get(at + 1..=at + TIMESTAMP_DIGITS)?.parse().ok()?)))
}

pub fn run_proxy(command: &[String]) -> io::Result<()> {
    let mut agent =
        Command::new(&command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = (agent.stdin.take().unwrap(), agent.stdout.take().unwrap());
    thread::spawn(move || copy_with_timestamps(io::stdin().lock(), input));
    copy_with_timestamps(BufReader::new(output), io::stdout())?;
    agent.wait().map(drop)
}

fn copy_with_timestamps(from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    for line in from.lines() {
        let mut line = line? + "\n";
        for (start, _) in find_timestamps(&line).collect::<Vec<_>>() {
            line.replace_range(start..start + TIMESTAMP_DIGITS, &get_unix_micros().to_string());
        }
        to.write_all(line.as_bytes())?;
    }
    Ok(())
}
