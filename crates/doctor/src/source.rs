//! The files under examination, and places in them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

/// One file's text.
pub(crate) struct File {
    /// Its path with `/` between the parts and no `.` among them.
    pub name: String,
    pub text: String,
    line_starts: OnceCell<Vec<usize>>,
}

impl File {
    /// The number of the line that holds `offset`, from 1, and where that line starts.
    pub fn line_at(&self, offset: usize) -> (usize, usize) {
        let later = || self.text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let later = self.line_starts.get_or_init(later);
        let above = later.partition_point(|start| *start <= offset);
        (above + 1, later.iter().take(above).next_back().copied().unwrap_or(0))
    }
    pub fn folder(&self) -> &str {
        folder_of(&self.name)
    }

    pub fn base_name(&self) -> &str {
        base_name(&self.name)
    }

    pub fn extension(&self) -> &str {
        self.base_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }
}

/// Bytes of a file. The default is nowhere, for what an install method supplies unseen.
#[derive(Clone, Default)]
pub(crate) struct Span {
    pub file: Option<Rc<File>>,
    pub range: Range<usize>,
}

impl Span {
    pub const NOWHERE: Self = Self { file: None, range: 0..0 };

    pub fn new(file: &Rc<File>, range: Range<usize>) -> Self {
        Self { file: Some(Rc::clone(file)), range }
    }

    /// This place, or `other` if this one is nowhere.
    pub fn or(&self, other: &Self) -> Self {
        if self.file.is_some() { self } else { other }.clone()
    }

    pub fn text(&self) -> &str {
        self.file.as_ref().and_then(|file| file.text.get(self.range.clone())).unwrap_or_default()
    }

    pub fn file_name(&self) -> &str {
        self.file.as_ref().map_or("", |file| &file.name)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.file_name() == other.file_name()
    }
}

/// The files that were named, and a way to get those that they refer to.
pub(crate) struct Files<'a> {
    named: Vec<Rc<File>>,
    by_name: RefCell<BTreeMap<String, Option<Rc<File>>>>,
    fetch: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

impl<'a> Files<'a> {
    pub fn new(
        files: impl IntoIterator<Item = (String, Vec<u8>)>,
        fetch: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Self {
        let by_name: BTreeMap<_, _> = (files.into_iter())
            .map(|(name, bytes)| (normalize(&name), bytes))
            .map(|(name, bytes)| (name.clone(), Some(decode(name, &bytes))))
            .collect();
        let named = by_name.values().flatten().cloned().collect();
        Self { named, by_name: RefCell::new(by_name), fetch }
    }

    /// The named files, in the order of their names.
    pub fn named(&self) -> &[Rc<File>] {
        &self.named
    }

    /// The file at `path`, seen from `folder`.
    pub fn get(&self, folder: &str, path: &str) -> Option<Rc<File>> {
        let mut by_name = self.by_name.borrow_mut();
        let fetch = |name: &String| Some(decode(name.clone(), &(self.fetch)(name)?));
        by_name.entry(join(folder, path)).or_insert_with_key(fetch).clone()
    }
}

fn decode(name: String, bytes: &[u8]) -> Rc<File> {
    // A stray byte in a comment should not hide the faults around it.
    let text = outrigger_yaml::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
    Rc::new(File { name, text: text.into_owned(), line_starts: OnceCell::new() })
}

pub(crate) fn folder_of(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None => "",
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `folder`, then each folder that holds it.
pub(crate) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |&inner| Some(folder_of(inner)).filter(|up| *up != inner))
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') || folder.is_empty() {
        normalize(path)
    } else {
        normalize(&format!("{folder}/{path}"))
    }
}

pub(crate) fn normalize(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// What is left of `path` below `folder`; empty when they are equal.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The line on which a span starts.
#[derive(Default)]
pub(crate) struct Line<'a> {
    pub number: usize,
    pub above: &'a str,
    pub text: &'a str,
    /// Where the span starts in `text`.
    pub offset: usize,
}

impl<'a> Line<'a> {
    pub fn of(span: &'a Span) -> Self {
        let Some(file) = &span.file else { return Self::default() };
        let (number, start) = file.line_at(span.range.start);
        let (above, rest) = file.text.split_at(start);
        let text = rest.lines().next().unwrap_or_default();
        Self { number, above, text, offset: span.range.start - start }
    }
}
