//! The sidecar's log, on stderr.

use outrigger_engine::Environment;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Log")]
pub struct Args {
    /// json or text
    #[arg(long, env = "ARGOCD_CMP_SERVER_LOGFORMAT", value_name = "FORMAT", default_value = "json", value_parser = format)]
    logformat: Format,
    /// trace, debug, info, warn or error; none of them logs a manifest
    #[arg(long, env = "ARGOCD_CMP_SERVER_LOGLEVEL", value_name = "LEVEL", default_value = "info", value_parser = level)]
    loglevel: Level,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    Text,
}

// A variable that is set but empty means the default, as in Argo CD.
fn format(text: &str) -> Result<Format, &'static str> {
    match text.to_lowercase().as_str() {
        "json" | "" => Ok(Format::Json),
        "text" => Ok(Format::Text),
        _ => Err("write json or text"),
    }
}

fn level(text: &str) -> Result<Level, &'static str> {
    match text.to_lowercase().as_str() {
        "" => Ok(Level::INFO),
        "warning" => Ok(Level::WARN),
        "fatal" | "panic" => Ok(Level::ERROR),
        other => other.parse().map_err(|_| "write trace, debug, info, warn or error"),
    }
}

impl Args {
    /// The stock sidecar exports its two flags, so commands see them.
    pub fn export(&self, environment: &mut Environment) {
        let format = match self.logformat {
            Format::Json => "json",
            Format::Text => "text",
        };
        let level = self.loglevel.as_str().to_lowercase().replace("warn", "warning");
        environment.set("ARGOCD_LOG_FORMAT", format);
        environment.set("ARGOCD_LOG_LEVEL", level);
    }

    pub fn start(&self) {
        // Only our own events: a library's may show the bytes of a request.
        let registry = tracing_subscriber::registry()
            .with(Targets::new().with_target("outrigger", self.loglevel));
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false);
        match self.logformat {
            Format::Json => registry.with(lines.json().flatten_event(true)).init(),
            Format::Text => registry.with(lines).init(),
        }
        // A panic's message may quote the text that was being read.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(
                location = panic.location().map(ToString::to_string),
                "a bug in outrigger; please report it"
            );
        }));
    }
}
