//! The TCP ports on which a process outside the sandbox is listening.

use std::{collections::BTreeSet, fs, io, process::Command};

/// The value of `TCP_LISTEN` in `/proc/net/tcp`.
const LISTEN_STATE: &str = "0A";

pub fn list_listening_ports() -> io::Result<BTreeSet<u16>> {
    if cfg!(target_os = "macos") {
        let output = Command::new("/usr/sbin/netstat").args(["-a", "-n", "-p", "tcp"]).output()?;
        let ports = parse_netstat_table(&String::from_utf8_lossy(&output.stdout));
        return output.status.success().then_some(ports).ok_or_else(|| io::Error::other("netstat failed"));
    }
    // The second file is missing on a kernel without IPv6.
    let table = fs::read_to_string("/proc/net/tcp")? + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let parse_row = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, LISTEN_STATE, ..] => u16::from_str_radix(address.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    Ok(table.lines().filter_map(parse_row).collect())
}

fn parse_netstat_table(table: &str) -> BTreeSet<u16> {
    let parse_row = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, address, _, "LISTEN", ..] => address.rsplit('.').next()?.parse().ok(),
        _ => None,
    };
    table.lines().filter_map(parse_row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn netstat_table_yields_only_listening_ports() {
        let table = "Proto Recv-Q Send-Q  Local Address    Foreign Address  (state)\n\
                     tcp4       0      0  127.0.0.1.4000   *.*              LISTEN\n\
                     tcp6       0      0  *.22             *.*              LISTEN\n\
                     tcp4       0      0  127.0.0.1.50000  127.0.0.1.4000   ESTABLISHED\n";
        assert_eq!(parse_netstat_table(table), [22, 4000].into());
    }
}
