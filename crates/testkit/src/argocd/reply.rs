//! How a gRPC call ended.

use std::time::Duration;

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    /// The gRPC status code, or `None` when the stream or the connection broke first.
    pub code: Option<u32>,
    /// What a person would read.
    pub message: String,
}

/// How a call ended.
#[derive(Debug, Clone)]
pub struct Reply<T> {
    /// The answer.
    pub outcome: Result<T, Status>,
    /// From the first byte sent to the last received.
    pub elapsed: Duration,
    /// When false, Argo CD would have shown a bare EOF in place of the answer.
    pub sent_whole: bool,
}

impl<T: std::fmt::Debug> Reply<T> {
    /// The answer of a call that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> T {
        match self.outcome {
            Ok(answer) if self.sent_whole => answer,
            Ok(_) => panic!("the answer came before the upload ended"),
            Err(status) => panic!("the call failed ({:?}): {}", status.code, status.message),
        }
    }

    /// The message of a call that must have failed in a way that reaches the user.
    #[track_caller]
    pub fn error(self) -> String {
        match self.outcome {
            Err(Status { code: Some(_), message }) if self.sent_whole => message,
            Err(status) => panic!("Argo CD would show a bare EOF in place of {status:?}"),
            Ok(answer) => panic!("the call succeeded: {answer:?}"),
        }
    }
}

impl<T> Reply<T> {
    /// The same reply with its answer converted.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Reply<U> {
        let Self { outcome, elapsed, sent_whole } = self;
        Reply { outcome: outcome.map(convert), elapsed, sent_whole }
    }
}
