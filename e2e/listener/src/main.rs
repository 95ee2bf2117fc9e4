//! Reads many event streams on loopback, and measures the latency of the scripted model's timestamped tokens. It parses
//! only the timestamps, so that its own cost does not distort a benchmark.
//!
//! It reads a [`Config`] on stdin, prints `ready` once every stream has responded, and then prints one line of results.

use std::{
    io,
    net::Ipv4Addr,
    time::{Duration, SystemTime},
};

use serde::Deserialize;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    task::JoinSet,
    time::{Instant, timeout_at},
};

const TIMESTAMP_DIGITS: usize = 16;

#[derive(Deserialize)]
struct Config {
    port: u16,
    /// Raw HTTP requests, one for each stream.
    requests: Vec<String>,
    /// Only lines that contain this text are parsed, because some servers repeat a message's text in other events.
    line_filter: String,
    tokens_per_stream: usize,
    timeout_seconds: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let config: &Config = Box::leak(serde_json::from_reader(io::stdin())?);
    let deadline = Instant::now() + Duration::from_secs(config.timeout_seconds);
    let mut streams = JoinSet::new();
    for request in &config.requests {
        let mut stream = BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, config.port)).await?);
        stream.write_all(request.as_bytes()).await?;
        stream.read_line(&mut String::new()).await?;
        streams.spawn(async move {
            let mut delays = Vec::with_capacity(config.tokens_per_stream);
            // A stream that fails or times out is reported as missing tokens.
            let _ = timeout_at(deadline, collect_delays(stream, config, &mut delays)).await;
            delays
        });
    }
    println!("ready");

    let mut delays = streams.join_all().await.concat();
    delays.sort_unstable();
    let get_percentile_millis =
        |percent: usize| delays.get(delays.len() * percent / 100).map(|micros| *micros as f64 / 1000.0);
    println!("{}", json!({"tokens": delays.len(), "p50": get_percentile_millis(50), "p99": get_percentile_millis(99)}));
    Ok(())
}

async fn collect_delays(mut stream: BufReader<TcpStream>, config: &Config, delays: &mut Vec<u128>) -> io::Result<()> {
    let mut line = String::new();
    while delays.len() < config.tokens_per_stream && stream.read_line(&mut line).await? > 0 {
        if line.contains(&config.line_filter) {
            let now = SystemTime::UNIX_EPOCH.elapsed().map_err(io::Error::other)?.as_micros();
            let timestamps = line.split('@').skip(1).filter_map(|rest| rest.get(..TIMESTAMP_DIGITS)?.parse().ok());
            delays.extend(timestamps.map(|written_at| now.saturating_sub(written_at)));
        }
        line.clear();
    }
    Ok(())
}
