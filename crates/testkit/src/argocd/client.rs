//! Calls a sidecar's socket the way the repo-server does.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use prost::Message;
use serde_json::Value;

use super::archive::Archive;
use super::grpc::{Connection, Frames};
use super::messages::{
    Announcement, Announcements, Chunk, Configuration, Manifests, Match, Metadata, Pair,
    StreamRequest,
};
use super::reply::Reply;

const SERVICE: &str = "/plugin.ConfigManagementPluginService";
const CHUNK_BYTES: usize = 1024;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
pub(super) const DEFAULT_DEADLINE: Duration = Duration::from_secs(120);

/// The calls that carry an archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// `MatchRepository`.
    Match,
    /// `GenerateManifest`.
    Generate,
    /// `GetParametersAnnouncement`.
    Parameters,
}

/// An archive, the application in it, and the variables that go with them.
#[derive(Clone)]
pub struct Call<'a> {
    archive: &'a Archive,
    chunks: Arc<Frames>,
    metadata: Metadata,
    deadline: Duration,
}

impl<'a> Call<'a> {
    /// With the variables that Argo CD 3.4 sends for a plugin's application named after its
    /// folder, in the project and the namespace `default`.
    pub fn new(archive: &'a Archive, app_path: &str) -> Self {
        Self::bare(archive, app_path)
            .for_app(app_path)
            .env("ARGOCD_APP_NAMESPACE", "default")
            .env("ARGOCD_APP_PROJECT_NAME", "default")
            .revision(&archive.checksum[..40])
            .env("ARGOCD_APP_SOURCE_REPO_URL", "https://git.example.com/apps.git")
            .env("ARGOCD_APP_SOURCE_TARGET_REVISION", "HEAD")
            .env("KUBE_VERSION", "1.34.3")
            .env("KUBE_API_VERSIONS", "v1,apps/v1")
            .env("ARGOCD_APP_PARAMETERS", "null")
    }

    /// With no variables at all.
    pub fn bare(archive: &'a Archive, app_path: &str) -> Self {
        let metadata = Metadata {
            app_name: base_name(app_path).to_owned(),
            app_path: app_path.to_owned(),
            checksum: archive.checksum.clone(),
            size: archive.bytes.len() as i64,
            env: Vec::new(),
        };
        let chunks = archive.bytes.chunks(CHUNK_BYTES).map(|bytes| {
            let file = Some(Chunk { bytes: bytes.to_vec() });
            StreamRequest { metadata: None, file }.encode_to_vec()
        });
        Self { archive, chunks: Arc::new(Frames::of(chunks)), metadata, deadline: DEFAULT_DEADLINE }
    }

    /// Turns to another application in the archive. Clones of a call share its encoded chunks.
    pub fn for_app(mut self, app_path: &str) -> Self {
        let name = base_name(app_path);
        (self.metadata.app_name, self.metadata.app_path) = (name.to_owned(), app_path.to_owned());
        self.env("ARGOCD_APP_NAME", if name == "." { "app" } else { name })
            .env("ARGOCD_APP_SOURCE_PATH", app_path)
    }

    /// Sets a variable under exactly this name: add `ARGOCD_ENV_` for one from `plugin.env`.
    pub fn env(self, name: &str, value: &str) -> Self {
        let mut call = self.without(name);
        call.metadata.env.push(Pair::new(name, value));
        call
    }

    /// Leaves a variable out.
    pub fn without(mut self, name: &str) -> Self {
        self.metadata.env.retain(|variable| variable.name != name);
        self
    }

    /// Sets the commit, given as 40 hex digits.
    pub fn revision(self, commit: &str) -> Self {
        self.env("ARGOCD_APP_REVISION", commit)
            .env("ARGOCD_APP_REVISION_SHORT", &commit[..7])
            .env("ARGOCD_APP_REVISION_SHORT_8", &commit[..8])
    }

    /// Sets the application's `plugin.parameters`, such as `[{"name": "a", "string": "b"}]`.
    pub fn parameters(self, parameters: Value) -> Self {
        self.env("ARGOCD_APP_PARAMETERS", &parameters.to_string())
    }

    /// Sets the deadline that the sidecar is told of.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }
}

/// One connection to a sidecar. Dropping it hangs up.
pub struct Client(Connection);

impl Client {
    /// Dials `socket`, sending its percent-encoded path as the `:authority`.
    pub fn connect(socket: &Path) -> io::Result<Self> {
        let authority = utf8_percent_encode(&socket.to_string_lossy(), ESCAPED).to_string();
        Connection::new(UnixStream::connect(socket)?, authority).map(Self)
    }

    /// `CheckPluginConfiguration`.
    pub fn check(&mut self) -> Reply<Configuration> {
        self.0.unary(&format!("{SERVICE}/CheckPluginConfiguration"), &(), DEFAULT_DEADLINE)
    }

    /// `MatchRepository`.
    pub fn matches(&mut self, call: &Call) -> Reply<Match> {
        self.upload(Method::Match, call);
        self.0.receive()
    }

    /// `GenerateManifest`, with each manifest parsed.
    pub fn generate(&mut self, call: &Call) -> Reply<Vec<Value>> {
        self.upload(Method::Generate, call);
        self.generated()
    }

    /// `GenerateManifest`, with each manifest byte for byte.
    pub fn generate_text(&mut self, call: &Call) -> Reply<Vec<String>> {
        self.upload(Method::Generate, call);
        self.0.receive().map(|reply: Manifests| reply.manifests)
    }

    /// `GetParametersAnnouncement`.
    pub fn parameters(&mut self, call: &Call) -> Reply<Vec<Announcement>> {
        self.upload(Method::Parameters, call);
        self.0.receive().map(|reply: Announcements| reply.announcements)
    }

    /// Sends a whole call and does not wait for the answer.
    pub fn upload(&mut self, method: Method, call: &Call) {
        self.send(method, call, None);
    }

    /// Sends the first half of a call and leaves the sidecar waiting for the rest.
    pub fn upload_half(&mut self, method: Method, call: &Call) {
        self.send(method, call, Some(call.archive.bytes.len() / CHUNK_BYTES / 2));
    }

    /// The answer to a `GenerateManifest` that was uploaded earlier.
    pub fn generated(&mut self) -> Reply<Vec<Value>> {
        self.0.receive().map(Manifests::parsed)
    }

    /// Cancels the call that was uploaded last; the connection stays usable.
    pub fn cancel(&mut self) {
        self.0.cancel().expect("the sidecar is still connected");
    }

    /// Whether the server answers at all, asked in a way that is no plugin's business.
    pub(super) fn answers(&mut self) -> bool {
        let reply = self.0.unary::<()>("/grpc.health.v1.Health/Check", &(), DEFAULT_DEADLINE);
        reply.outcome.err().is_none_or(|status| status.code.is_some())
    }

    fn send(&mut self, method: Method, call: &Call, stop_after: Option<usize>) {
        let first = StreamRequest { metadata: Some(call.metadata.clone()), file: None };
        let first = Frames::of([first.encode_to_vec()]);
        let frames = first.iter().chain(call.chunks.iter().take(stop_after.unwrap_or(usize::MAX)));
        self.0.send(&path(method), frames, call.deadline, stop_after.is_none());
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn path(method: Method) -> String {
    let name = match method {
        Method::Match => "MatchRepository",
        Method::Generate => "GenerateManifest",
        Method::Parameters => "GetParametersAnnouncement",
    };
    format!("{SERVICE}/{name}")
}
