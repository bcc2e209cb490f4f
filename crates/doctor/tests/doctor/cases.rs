//! Whole installations, each with the rules that must fire.

use std::path::{Path, PathBuf};

use outrigger_doctor::read_files;

use crate::{Files, ids};

pub fn all() -> Vec<(PathBuf, Files)> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").read_dir().unwrap();
    let mut folders: Vec<_> = cases.map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect();
    folders.sort();
    assert!(folders.len() >= 43);
    folders.into_iter().map(|folder| (folder.clone(), read_files(&folder).unwrap())).collect()
}

fn check(save_as: fn(String) -> Vec<u8>) {
    for (folder, files) in all() {
        let expected = std::fs::read_to_string(folder.join("expect")).unwrap();
        let files =
            files.into_iter().map(|(name, it)| (name, save_as(String::from_utf8(it).unwrap())));
        assert_eq!(
            ids(files.collect()),
            expected.trim().replace('\n', " "),
            "{}",
            folder.display()
        );
    }
}

#[test]
fn each_gives_exactly_what_it_expects() {
    check(String::into_bytes);
}

#[test]
fn windows_line_ends_and_byte_order_marks_change_nothing() {
    check(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes());
    check(|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect());
}
