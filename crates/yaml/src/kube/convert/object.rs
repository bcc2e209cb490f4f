//! A JSON object while it is being written.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;

use crate::ErrorKind;
use crate::kube::json;

pub(super) const NOT_MERGEABLE: ErrorKind =
    ErrorKind::Value("`<<` needs a mapping or a list of mappings");

/// Members are appended as they come, each with a comma after it, and put in order at the end.
#[derive(Default)]
pub(super) struct Object {
    /// Each key, and where its member is in the output.
    members: Vec<(String, Range<usize>)>,
}

impl Object {
    pub fn begin_member(&mut self, out: &mut String, key: String) {
        let start = out.len();
        json::write_string(out, &key);
        out.push(':');
        self.members.push((key, start..start));
    }

    pub fn end_member(&mut self, out: &mut String) {
        out.push(',');
        if let Some((_, place)) = self.members.last_mut() {
            place.end = out.len();
        }
    }

    /// Adds the members of `source`, an object or an array of them, of which the first wins.
    pub fn merge(&mut self, out: &mut String, source: &str) -> Result<(), ErrorKind> {
        type Members<'a> = BTreeMap<String, &'a RawValue>;
        let objects: Vec<Members<'_>> = if source.starts_with('[') {
            serde_json::from_str(source)
        } else {
            serde_json::from_str(source).map(|object| vec![object])
        }
        .map_err(|_| NOT_MERGEABLE)?;
        for (key, value) in objects.into_iter().rev().flatten() {
            self.begin_member(out, key);
            out.push_str(value.get());
            self.end_member(out);
        }
        Ok(())
    }

    /// Sorts the members, keeping the last of equal keys.
    pub fn sort(mut self, out: &mut String) {
        if self.members.is_sorted_by(|a, b| a.0 < b.0) {
            return;
        }
        let start = self.members.first().map_or(out.len(), |(_, place)| place.start);
        let unsorted = out.split_off(start);
        self.members.reverse();
        self.members.sort_by(|a, b| a.0.cmp(&b.0));
        self.members.dedup_by(|a, b| a.0 == b.0);
        for (_, place) in self.members {
            out.push_str(&unsorted[place.start - start..place.end - start]);
        }
    }
}
