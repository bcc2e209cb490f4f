//! A throwaway certificate authority.

use tempfile::TempDir;

use crate::tools;

const AUTHORITY: &str = "-addext basicConstraints=critical,CA:TRUE";
const SIGNED: &str = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";

/// A folder with `ca.crt`, and `server` and `client` pairs (`.crt`, `.key`) that it signed.
///
/// The server's certificate is for `localhost` and `vault.test`, and for no IP address. The keys are RSA.
pub struct Certificates(TempDir);

impl Certificates {
    /// Makes them with the real `openssl`.
    pub fn generate() -> Self {
        Self::with_server(SIGNED)
    }

    /// The same, but the server's certificate is its own authority.
    pub fn self_signed() -> Self {
        Self::with_server(AUTHORITY)
    }

    fn with_server(options: &str) -> Self {
        let certificates = Self(TempDir::new().expect("a folder"));
        certificates.issue("ca", AUTHORITY);
        certificates.issue("client", SIGNED);
        let names = "-addext subjectAltName=DNS:localhost,DNS:vault.test";
        certificates.issue("server", &format!("{options} {names}"));
        certificates
    }

    /// The path of one of the files.
    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// The text of one of the files.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).expect("the file was generated")
    }

    fn issue(&self, name: &str, options: &str) {
        let arguments = format!(
            "req -config /dev/null -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} \
             -keyout {name}.key -out {name}.crt {options}"
        );
        let mut openssl = tools::isolated(tools::path("openssl"));
        let output = openssl.args(arguments.split(' ')).current_dir(&self.0).output();
        let output = output.expect("openssl runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
