//! The messages of `plugin.proto`, restated so that tests share no code with the server.

use std::collections::BTreeMap;

use prost::Message;

#[derive(Clone, Message)]
pub(super) struct StreamRequest {
    #[prost(message, optional, tag = "1")]
    pub metadata: Option<Metadata>,
    #[prost(message, optional, tag = "2")]
    pub file: Option<Chunk>,
}

#[derive(Clone, Message)]
pub(super) struct Metadata {
    #[prost(string, tag = "1")]
    pub app_name: String,
    #[prost(string, tag = "2")]
    pub app_path: String,
    #[prost(string, tag = "3")]
    pub checksum: String,
    #[prost(int64, tag = "4")]
    pub size: i64,
    #[prost(message, repeated, tag = "5")]
    pub env: Vec<Pair>,
}

#[derive(Clone, Message)]
pub(super) struct Pair {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

impl Pair {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.to_owned() }
    }
}

#[derive(Clone, Message)]
pub(super) struct Chunk {
    #[prost(bytes, tag = "1")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Message)]
pub(super) struct Manifests {
    #[prost(string, repeated, tag = "1")]
    pub manifests: Vec<String>,
}

impl Manifests {
    pub fn parsed(self) -> Vec<serde_json::Value> {
        let parse = |text: &String| serde_json::from_str(text).expect("a manifest is JSON");
        self.manifests.iter().map(parse).collect()
    }
}

/// The answer to `MatchRepository`.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
pub struct Match {
    /// The plugin claims the application.
    #[prost(bool, tag = "1")]
    pub supported: bool,
    /// The plugin has a discovery rule.
    #[prost(bool, tag = "2")]
    pub discovery_enabled: bool,
}

/// The answer to `CheckPluginConfiguration`.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
pub struct Configuration {
    /// The repo-server should call `MatchRepository` even for a named plugin.
    #[prost(bool, tag = "1")]
    pub discovery_configured: bool,
    /// The repo-server should pass the repository's credentials.
    #[prost(bool, tag = "2")]
    pub provide_git_creds: bool,
}

#[derive(Clone, Message)]
pub(super) struct Announcements {
    #[prost(message, repeated, tag = "1")]
    pub announcements: Vec<Announcement>,
}

/// One parameter that a plugin announces; the fields are those of `plugin.yaml`.
#[derive(Clone, PartialEq, Eq, Message)]
#[expect(missing_docs)]
pub struct Announcement {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub title: String,
    #[prost(string, tag = "3")]
    pub tooltip: String,
    #[prost(bool, tag = "4")]
    pub required: bool,
    #[prost(string, tag = "5")]
    pub item_type: String,
    #[prost(string, tag = "6")]
    pub collection_type: String,
    #[prost(string, tag = "7")]
    pub string: String,
    #[prost(string, repeated, tag = "8")]
    pub array: Vec<String>,
    #[prost(btree_map = "string, string", tag = "9")]
    pub map: BTreeMap<String, String>,
}
