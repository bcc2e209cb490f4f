//! A folder in which both programs run.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use outrigger_keys::{KeyStore, Session, Sources};
pub use outrigger_testkit::argocd::AgeKey;
use outrigger_testkit::tools::{self, Release, isolated};
use tempfile::TempDir;

pub const SECRET: &str = "correct-horse-battery";
pub const CLEAR: &str = "password: correct-horse-battery\n";

pub struct Folder {
    root: TempDir,
    /// Saved as `key.txt`.
    pub key: AgeKey,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self { root: TempDir::new().unwrap(), key: AgeKey::generate() };
        folder.write("key.txt", &folder.key.identity);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Written by another process: a file that this one has open cannot be run by a parallel test's child.
        let source = self.write(&format!("{name}.source"), format!("#!/bin/sh\n{body}\n"));
        let path = self.path(name);
        succeeds(isolated("cp").args([&source, &path]));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = isolated(program);
        command.current_dir(self.root.path());
        command
    }

    /// The real sops, holding `key.txt`.
    pub fn sops(&self, release: Release) -> Command {
        let mut command = self.command(tools::path_of(release, "sops"));
        command.env("SOPS_AGE_KEY_FILE", self.path("key.txt"));
        command
    }

    /// Leaves `name` encrypted with the given arguments, and returns its text.
    pub fn encrypt_with(&self, name: &str, clear: &str, arguments: &[&str]) -> String {
        self.write(name, clear);
        succeeds(
            self.sops(Release::Current).args(["encrypt", "--in-place"]).args(arguments).arg(name),
        );
        self.read(name)
    }

    /// The same, to `key.txt`.
    pub fn encrypt(&self, name: &str, clear: &str) -> String {
        self.encrypt_with(name, clear, &["--age", &self.key.recipient])
    }

    /// A key service for calls to the library, holding only these files.
    pub fn keys(&self, names: &[&str]) -> Session {
        let paths = names.iter().map(|name| self.path(name)).collect();
        KeyStore::new(Sources { paths, sops_places: false, environment: Default::default() })
            .load()
            .session(|| false)
    }

    fn outrigger(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_outrigger"))
    }

    /// `outrigger decrypt`, with no key yet.
    pub fn decrypt(&self, name: &str) -> Command {
        let mut command = self.outrigger();
        command.args(["decrypt", name]);
        command
    }

    /// `outrigger decrypt --keys`.
    pub fn decrypt_with(&self, name: &str, keys: &str) -> Command {
        let mut command = self.decrypt(name);
        command.args(["--keys", keys]);
        command
    }

    /// Checks that both programs print the same bytes for `name`, or that both refuse it. True if they print.
    #[track_caller]
    pub fn agrees_with_sops(&self, name: &str) -> bool {
        let theirs = self.sops(Release::Current).args(["decrypt", name]).output().unwrap();
        let ours = self.decrypt_with(name, "key.txt").output().unwrap();
        let show = |output: &Output| format!("{}{}", text(&output.stdout), text(&output.stderr));
        assert!(
            ours.stdout == theirs.stdout
                && ours.status.code() == Some(i32::from(!theirs.status.success())),
            "=== {name}\n{}\n=== sops\n{}\n=== outrigger\n{}",
            text(&fs::read(self.path(name)).unwrap()),
            show(&theirs),
            show(&ours),
        );
        ours.status.success()
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Returns stdout.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed: {}", text(&output.stderr));
    text(&output.stdout)
}

/// Returns stderr, having checked all that every failure owes: exit 1, no output, a hint and no secret.
#[track_caller]
pub fn fails(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let message = text(&output.stderr);
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), String::new()), "{message}");
    assert!(message.lines().last().is_some_and(|line| line.starts_with("hint: ")), "{message}");
    assert!(!message.contains(SECRET) && !message.contains("AGE-SECRET-KEY-1"), "{message}");
    message
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in:\n{message}");
    }
}

pub fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect()
}

/// The ways in which editors and shells save a key file.
pub fn resaved(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let texts = [
        format!("\u{FEFF}{text}"),
        text.replace('\n', " \t\n"),
        text.replace('\n', "\n    "),
        text.replace('\n', "\r"),
        text.replace(' ', "\u{A0}"),
        text.replace('\n', "\\n"),
        text.trim_end().to_owned(),
        format!("not a key\nAGE-SECRET-KEY-1BROKEN\n{text}\ncaf\u{E9}\n"),
    ];
    let wide = [utf16(&crlf, u16::to_le_bytes), utf16(text, u16::to_be_bytes), crlf.into_bytes()];
    texts.into_iter().map(String::into_bytes).chain(wide).collect()
}
