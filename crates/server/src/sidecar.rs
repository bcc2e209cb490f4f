//! The life of the sidecar: start, reload, and a stop that drops no call.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use outrigger_config::{Diagnostic, LoadError, Plugin};
use outrigger_engine::{Engine, Error, Locked, Settings};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::activity::Activity;
use crate::catalog::Catalog;
use crate::doors::{DoorError, Doors, SocketFolder};
use crate::observe::{Observer, Otlp};
use crate::{housekeeping, probe, service};

/// How often the config folder is read. Polling sees the symlink swap of a ConfigMap on any file system.
const TICK: Duration = Duration::from_secs(1);
/// The repo-server gets its SIGTERM with ours, and may still be fetching for a call.
const IDLE_BEFORE_EXIT: Duration = Duration::from_secs(3);
/// Deep YAML is walked by recursion.
const STACK_BYTES: usize = 8 << 20;

/// How to serve.
pub struct Options {
    /// The folder of plugin files.
    pub config_dir: PathBuf,
    /// The folder of sockets that the repo-server also mounts.
    pub socket_dir: PathBuf,
    /// How many calls work at once; the rest wait.
    pub max_concurrent: usize,
    /// The largest gRPC message that is accepted.
    pub max_message_bytes: usize,
    /// Where to serve Prometheus metrics.
    pub metrics_address: Option<String>,
    /// Where to send traces.
    pub otlp: Option<Otlp>,
    /// The engine's own settings.
    pub engine: Settings,
}

/// Why the sidecar does not start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] LoadError),
    #[error(transparent)]
    Door(#[from] DoorError),
    #[error(
        "cannot write to {}: {source}.\n\
         hint: mount an emptyDir there, or name another folder with ARGOCD_CMP_WORKDIR or --scratch-dir.",
        path.display()
    )]
    Folder { path: PathBuf, source: io::Error },
    #[error(
        "cannot serve metrics on {address}: {source}.\nhint: give --metrics-address a HOST:PORT that is free in the pod."
    )]
    Metrics { address: String, source: io::Error },
    #[error(
        "cannot export traces: {0}.\nhint: check --otlp-address, which is HOST:PORT, and --otlp-headers."
    )]
    Traces(String),
    #[error("cannot start: {0}.\nhint: check the container's limits on processes and open files.")]
    Runtime(#[from] io::Error),
}

/// What every connection shares.
pub(crate) struct Shared {
    pub engine: Engine,
    pub catalog: Mutex<Arc<Catalog>>,
    pub folder: SocketFolder,
    pub places: Arc<Semaphore>,
    pub max_concurrent: usize,
    pub activity: Activity,
    pub observer: Observer,
}

impl Shared {
    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.catalog.locked())
    }
}

/// Serves until SIGTERM or SIGINT, and then until idle. Call it on the main thread.
pub fn serve(options: Options) -> Result<(), StartError> {
    housekeeping::keep_the_heap_small();
    housekeeping::allow_more_descriptors();
    housekeeping::adopt_orphans();
    // One thread moves every connection's bytes; each call's work has a thread of its own.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()?;
    runtime.block_on(run(options))
}

async fn run(options: Options) -> Result<(), StartError> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut child_ended = signal(SignalKind::child())?;
    let mut sidecar = Sidecar::start(options).await?;
    housekeeping::rest();
    let mut ticks = tokio::time::interval_at((Instant::now() + TICK).into(), TICK);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let mut stopping: Option<Instant> = None;
    let idle =
        |since: Instant, sidecar: &Sidecar| since.elapsed().min(sidecar.shared.activity.idle_for());
    while stopping.is_none_or(|since| idle(since, &sidecar) < IDLE_BEFORE_EXIT) {
        tokio::select! {
            () = async { tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} } } => {
                tracing::info!("stopping once no call has come for {IDLE_BEFORE_EXIT:?}");
                stopping.get_or_insert_with(Instant::now);
            }
            _ = child_ended.recv() => housekeeping::reap_orphans(),
            _ = ticks.tick() => sidecar.tick().await,
            () = tokio::time::sleep(Duration::from_millis(50)), if stopping.is_some() => {}
        }
    }
    sidecar.stop().await;
    Ok(())
}

struct Sidecar {
    shared: Arc<Shared>,
    doors: Doors,
    config_dir: PathBuf,
    /// Why the config folder as it stands was not taken, so that the log says it once.
    refusal: Option<String>,
    /// A misspelt key changes only these.
    warnings: Vec<Diagnostic>,
    health: HealthReporter,
}

impl Sidecar {
    async fn start(options: Options) -> Result<Self, StartError> {
        let (catalog, warnings) = Catalog::load(&options.config_dir)?;
        let engine = Engine::new(options.engine);
        engine.check_folders().map_err(|(path, source)| StartError::Folder { path, source })?;
        let observer =
            Observer::start(&engine.settings().work_dir, options.metrics_address, options.otlp)
                .await?;
        let catalog = Arc::new(catalog);
        let shared = Arc::new(Shared {
            engine,
            catalog: Mutex::new(Arc::clone(&catalog)),
            folder: SocketFolder(options.socket_dir),
            places: Arc::new(Semaphore::new(options.max_concurrent)),
            max_concurrent: options.max_concurrent,
            activity: Activity::new(),
            observer,
        });
        let (health, greeter) = service::greeter(&shared, options.max_message_bytes);
        let doors = Doors::new(shared.folder.clone(), greeter);
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            sandbox = outrigger_engine::confinement_level(),
            "outrigger is starting"
        );
        let mut sidecar = Self {
            shared,
            doors,
            config_dir: options.config_dir,
            refusal: None,
            warnings: Vec::new(),
            health,
        };
        sidecar.adopt(catalog, &warnings)?;
        Ok(sidecar)
    }

    fn adopt(&mut self, catalog: Arc<Catalog>, warnings: &[Diagnostic]) -> Result<(), DoorError> {
        // No connection is accepted between these lines, since this thread accepts them.
        self.doors.arrange(&catalog)?;
        *self.shared.catalog.locked() = Arc::clone(&catalog);
        self.warnings = warnings.to_vec();
        let plugins: Vec<Plugin> = catalog.plugins().map(|plugin| Plugin::clone(plugin)).collect();
        for warning in
            warnings.iter().map(ToString::to_string).chain(self.shared.engine.configure(&plugins))
        {
            tracing::warn!("{}", warning.replace('\n', " "));
        }
        if catalog.is_built_in {
            tracing::info!(
                "{} holds no plugin, so the built-in one is served",
                self.config_dir.display()
            );
        }
        for plugin in &plugins {
            let socket = self.shared.folder.0.join(plugin.socket_name());
            tracing::info!(plugin = plugin.full_name(), socket = %socket.display(), discovery = plugin.discovery.is_some(), "serving");
        }
        Ok(())
    }

    async fn tick(&mut self) {
        let refusal = self.reload().err();
        if let Some(reason) = refusal.as_ref().filter(|_| refusal != self.refusal) {
            let reason = Error::for_the_log(reason);
            tracing::error!(
                reason,
                "the changed configuration is refused, and the old one stays in force"
            );
        }
        self.shared.observer.configuration_is_current(refusal.is_none());
        let status =
            if refusal.is_none() { ServingStatus::Serving } else { ServingStatus::NotServing };
        self.health.set_service_status(probe::CONFIGURATION, status).await;
        self.refusal = refusal;
        let shared = Arc::clone(&self.shared);
        tokio::task::spawn_blocking(move || {
            shared.engine.expire();
            if shared.activity.idle_for() > TICK {
                housekeeping::rest();
            }
        });
    }

    fn reload(&mut self) -> Result<(), String> {
        let (catalog, warnings) =
            Catalog::load(&self.config_dir).map_err(|error| error.to_string())?;
        if catalog == *self.shared.catalog() && warnings == self.warnings {
            return Ok(());
        }
        if catalog.is_built_in && !self.shared.catalog().is_built_in {
            return Err(format!("{} holds no plugin any more", self.config_dir.display()));
        }
        self.adopt(Arc::new(catalog), &warnings).map_err(|error| error.to_string())?;
        tracing::info!("the configuration was reloaded");
        Ok(())
    }

    async fn stop(self) {
        let Self { shared, doors, .. } = self;
        drop(doors);
        // On another thread, since the exporter of traces needs this one to move its bytes.
        let finishing = tokio::task::spawn_blocking(move || {
            shared.engine.shut_down();
            shared.observer.flush();
        });
        let _ = finishing.await;
        tracing::info!("stopped");
    }
}
