//! The blocking front of the crate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use futures_util::{StreamExt, stream};
use outrigger_sops::KeyService;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Fault, Result};
use crate::key_service::RemoteKeys;
use crate::kubernetes::{self, SecretName};
use crate::session::{Caches, Session};
use crate::{Backend, Deadline, Secret, SecretRequest, Settings, aws, azure, gcp, vault};

/// How many reads of one render are under way at a time.
pub(crate) const CONCURRENT_READS: usize = 8;

/// Where one store keeps a secret. Equal locations are read once.
pub(crate) trait Location: Ord + Sized {
    /// The store's name in errors.
    const STORE: &'static str;

    /// Checks `request` without any network call, and keeps what the store does not ignore.
    fn of(request: &SecretRequest, settings: &Settings) -> Result<Self>;

    async fn read(&self, session: &Session<'_>) -> Result<Secret>;
}

/// Connections and login tokens that outlive a render. It never keeps a secret's value.
#[derive(Default)]
pub struct Stores {
    runtime: OnceLock<Runtime>,
    caches: Caches,
}

impl Stores {
    /// Costs nothing until a service is first called.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads each distinct secret once, several at a time, and answers in the order of `requests`.
    /// With no requests there is no login.
    pub fn read(
        &self,
        settings: &Settings,
        backend: Backend,
        requests: &[SecretRequest],
        deadline: Deadline<'_>,
    ) -> Vec<Result<Secret>> {
        let read = match backend {
            Backend::Vault => Self::read_all::<vault::KvPath>,
            Backend::AwsSecretsManager => Self::read_all::<aws::SecretId>,
            Backend::GcpSecretManager => Self::read_all::<gcp::SecretVersion>,
            Backend::AzureKeyVault => Self::read_all::<azure::Secrets>,
            Backend::KubernetesSecret => Self::read_all::<SecretName>,
            Backend::Sops => {
                let error = Fault::Misconfigured
                    .error("SOPS files are not a network store", "read them from the repository");
                return vec![Err(error); requests.len()];
            }
        };
        read(self, settings, requests, deadline)
    }

    /// Reads the Kubernetes Secret `[NAMESPACE:]NAME` that `avp generate -s` names. Unlike
    /// [`Backend::KubernetesSecret`] it is not held to `OUTRIGGER_SECRET_NAMESPACES`.
    pub fn read_settings_secret(
        &self,
        settings: &Settings,
        name: &str,
        deadline: Deadline<'_>,
    ) -> Result<Secret> {
        let name = SecretName::parse(name)?;
        let session = Session::new(settings, &self.caches);
        self.block_on(kubernetes::SERVICE, deadline, name.read(&session))?
    }

    /// Unwraps SOPS data keys with Vault transit, AWS KMS, GCP KMS and Azure Key Vault. Make one
    /// for each render: it remembers which services were down and which logins failed.
    ///
    /// `allowed` holds the only keys that may be used, as a project's `cloudKeys` spells them.
    /// `None` allows any.
    pub fn key_service<'a>(
        &'a self,
        settings: &'a Settings,
        allowed: Option<&'a [String]>,
        deadline: Deadline<'a>,
    ) -> impl KeyService + Sync + 'a {
        RemoteKeys {
            stores: self,
            session: Session::new(settings, &self.caches),
            allowed,
            deadline,
        }
    }

    fn read_all<L: Location>(
        &self,
        settings: &Settings,
        requests: &[SecretRequest],
        deadline: Deadline<'_>,
    ) -> Vec<Result<Secret>> {
        let locations: Vec<_> = requests.iter().map(|request| L::of(request, settings)).collect();
        let distinct: BTreeSet<&L> = locations.iter().flatten().collect();
        let session = &Session::new(settings, &self.caches);
        let mut answers = BTreeMap::new();
        if !distinct.is_empty() {
            let reads = stream::iter(&distinct)
                .map(|&location| async move { (location, location.read(session).await) })
                .buffer_unordered(CONCURRENT_READS)
                .for_each(|(location, answer)| {
                    answers.insert(location, answer);
                    std::future::ready(())
                });
            if let Err(stopped) = self.block_on(L::STORE, deadline, reads) {
                for location in distinct {
                    answers.entry(location).or_insert_with(|| Err(stopped.clone()));
                }
            }
        }
        // Every valid location has an answer by now.
        let answer =
            |location: &Result<L>| answers[location.as_ref().map_err(Clone::clone)?].clone();
        locations.iter().map(answer).collect()
    }

    /// Runs `work` on the calling thread. The runtime's one worker only tends connections.
    pub(crate) fn block_on<T>(
        &self,
        service: &str,
        deadline: Deadline<'_>,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        let runtime = match self.runtime.get() {
            Some(runtime) => runtime,
            None => {
                let mut builder = Builder::new_multi_thread();
                let built = builder.worker_threads(1).thread_name("stores").enable_all().build();
                let built = built.map_err(|error| {
                    Fault::Down.error(
                        format!("cannot start a client for {service}: {error}"),
                        "check the container's limits on threads and open files",
                    )
                })?;
                self.runtime.get_or_init(|| built)
            }
        };
        runtime.block_on(deadline.limit(service, Box::pin(work)))
    }
}

impl Drop for Stores {
    /// An ordinary drop would panic inside another runtime, such as the server's.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
