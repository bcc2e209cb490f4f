//! `doctor` and `migrate`, as a user runs them.

mod explain;
mod findings;
mod migrate;

use std::io::{Seek, Write};
use std::path::PathBuf;

use outrigger_testkit::tools;

struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

fn cases() -> PathBuf {
    tools::workspace().join("crates/doctor/tests/cases")
}

/// Runs outrigger in the folder of cases.
fn run(args: &[&str], stdin: &str) -> Run {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(stdin.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let mut command = tools::isolated(env!("CARGO_BIN_EXE_outrigger"));
    let output = command.args(args).current_dir(cases()).stdin(input).output().unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
