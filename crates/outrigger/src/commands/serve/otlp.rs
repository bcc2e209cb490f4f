//! The `--otlp-*` flags of argocd-cmp-server.

use outrigger_server::Otlp;

use crate::failure::Failure;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Traces")]
pub struct Args {
    /// The OpenTelemetry collector to send traces to
    #[arg(long, env = "ARGOCD_CMP_SERVER_OTLP_ADDRESS", value_name = "HOST:PORT")]
    otlp_address: Option<String>,
    /// Whether to reach the collector without TLS
    #[arg(
        long,
        env = "ARGOCD_CMP_SERVER_OTLP_INSECURE",
        value_name = "BOOL",
        num_args = 0..=1,
        require_equals = true,
        default_value = "true",
        default_missing_value = "true"
    )]
    otlp_insecure: String,
    /// Headers for the collector, as KEY=VALUE,KEY=VALUE
    #[arg(
        long,
        env = "ARGOCD_CMP_SERVER_OTLP_HEADERS",
        hide_env_values = true,
        value_name = "HEADERS",
        value_delimiter = ','
    )]
    otlp_headers: Vec<String>,
    /// Attributes for every trace, as KEY:VALUE,KEY:VALUE
    #[arg(
        long,
        env = "ARGOCD_CMP_SERVER_OTLP_ATTRS",
        value_name = "ATTRIBUTES",
        value_delimiter = ','
    )]
    otlp_attrs: Vec<String>,
    /// The share of traces to keep, from 0 to 1, when the caller has not decided
    #[arg(long, env = "ARGOCD_CMP_SERVER_OTLP_SAMPLE_RATIO", value_name = "RATIO", default_value = "1", value_parser = ratio)]
    otlp_sample_ratio: f64,
}

fn ratio(text: &str) -> Result<f64, &'static str> {
    let ratio = if text.is_empty() { Some(1.0) } else { text.parse().ok() };
    ratio.filter(|ratio| (0.0..=1.0).contains(ratio)).ok_or("write a number from 0 to 1")
}

impl Args {
    pub fn into_options(self) -> Result<Option<Otlp>, Failure> {
        let Some(address) = self.otlp_address.filter(|address| !address.is_empty()) else {
            return Ok(None);
        };
        let pair = |text: &String, separator| {
            text.split_once(separator).map(|(key, value)| (key.trim().into(), value.trim().into()))
        };
        // Checked here, because clap's own message would show the value, which may be a credential.
        let headers = self
            .otlp_headers
            .iter()
            .filter(|header| !header.is_empty())
            .map(|header| pair(header, '='));
        let headers = headers
            .collect::<Option<_>>()
            .ok_or_else(|| Failure::usage("each of --otlp-headers must be KEY=VALUE"))?;
        Ok(Some(Otlp {
            address,
            insecure: !matches!(self.otlp_insecure.to_lowercase().as_str(), "false" | "f" | "0"),
            headers,
            attributes: self
                .otlp_attrs
                .iter()
                .filter_map(|attribute| pair(attribute, ':'))
                .collect(),
            sample_ratio: self.otlp_sample_ratio,
        }))
    }
}
