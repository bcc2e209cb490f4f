//! The way of a streaming call: metadata, the queue, a thread for the work, the drained upload, the reply.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use outrigger_config::Plugin;
use outrigger_engine::{Call, Cause, Deadline, Error, Outcome, Request, Snapshot, SnapshotError};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tonic::{Status, Streaming};

use super::connection::{Connection, Refusal};
use super::upload::{self, Upload};
use crate::observe::{Record, TraceParent};
use crate::protocol;
use crate::protocol::plugin::{AppStreamRequest, ManifestRequestMetadata};
use crate::sidecar::Shared;

type Work<T> = fn(&Connection, &mut Job) -> Result<T, Refusal>;

/// A call on its thread.
pub(super) struct Job<'a> {
    pub call: Call<'a>,
    /// Whose call it turned out to be.
    pub plugin: Option<Arc<Plugin>>,
    /// How a match that found no plugin is counted, and why it found none.
    pub unmatched: Option<(Outcome, String)>,
    checksum: String,
    /// What stopped the call before it reached its thread.
    obstacle: Option<Cause>,
    batches: mpsc::Receiver<io::Result<Vec<u8>>>,
}

impl Job<'_> {
    pub fn snapshot(&mut self) -> Result<Arc<Snapshot>, Error> {
        let mut batches = std::iter::from_fn(|| self.batches.blocking_recv());
        let received = self
            .obstacle
            .take()
            .map_or_else(|| self.call.receive(&mut batches, &self.checksum), Err);
        self.batches.close();
        received.map_err(|cause| self.call.error(self.plugin.as_deref(), None, cause))
    }
}

/// Stops the work when the caller's stream is reset, at which hyper drops the handler.
struct CancelOnDrop(Deadline);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(super) async fn dispatch<T: Send + 'static>(
    connection: &Arc<Connection>,
    method: &'static str,
    request: tonic::Request<Streaming<AppStreamRequest>>,
    work: Work<T>,
) -> Result<T, Status> {
    let deadline = Deadline::after(protocol::timeout(request.metadata()));
    let _cancel = CancelOnDrop(deadline.clone());
    let parent = TraceParent::of(request.metadata());
    let attendant =
        Attendant { connection: Arc::clone(connection), method, deadline, parent, work };
    let (reply, replied) = oneshot::channel();
    // A task of its own, so that a call whose caller has gone is still logged and cleaned up.
    tokio::spawn(attendant.attend(Upload(request.into_inner()), reply));
    replied.await.unwrap_or(Err(Refusal::Bug)).map_err(|refusal| match refusal.outcome() {
        Outcome::Timeout => Status::deadline_exceeded(refusal.to_string()),
        // As on the stock sidecar. The repo-server would retry some more fitting codes.
        _ => Status::unknown(refusal.to_string()),
    })
}

struct Attendant<T> {
    connection: Arc<Connection>,
    method: &'static str,
    deadline: Deadline,
    parent: TraceParent,
    work: Work<T>,
}

/// What happened before a call reached its thread.
struct Arrival {
    metadata: ManifestRequestMetadata,
    phases: [(&'static str, Duration); 2],
    place: Result<OwnedSemaphorePermit, Cause>,
}

impl<T: Send + 'static> Attendant<T> {
    async fn attend(self, mut upload: Upload, mut reply: oneshot::Sender<Result<T, Refusal>>) {
        let (shared, deadline) = (Arc::clone(&self.connection.shared), self.deadline.clone());
        let busy = shared.activity.begin();
        let arrival = arrive(&shared, &deadline, &mut upload, reply.closed()).await;
        let (forwarded, batches) = upload::channel();
        let (answer, answered) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            self.work_on(arrival, batches, answer);
            drop(busy);
        });
        within(deadline.remaining(), upload.forward(forwarded)).await;
        within(deadline.allowed(), upload.drain()).await;
        if let Ok(answer) = answered.await {
            let _ = reply.send(answer);
        }
    }

    fn work_on(
        self,
        arrival: Arrival,
        batches: mpsc::Receiver<io::Result<Vec<u8>>>,
        answer: oneshot::Sender<Result<T, Refusal>>,
    ) {
        let Shared { engine, observer, .. } = &*self.connection.shared;
        let ManifestRequestMetadata { app_rel_path, checksum, size, env, .. } = arrival.metadata;
        let variables = env.into_iter().map(|entry| (entry.name, entry.value)).collect();
        // The place is held until the clean-up is over, so it is declared before the job.
        let (_place, obstacle) =
            arrival.place.map_or_else(|cause| (None, Some(cause)), |place| (Some(place), None));
        let call = engine.call(Request { app_path: app_rel_path, variables }, self.deadline);
        arrival.phases.into_iter().for_each(|(phase, took)| call.record(phase, took));
        let in_flight = observer.note_in_flight(self.method, call.request());

        let mut job = Job { call, plugin: None, unmatched: None, checksum, obstacle, batches };
        let result = catch_unwind(AssertUnwindSafe(|| (self.work)(&self.connection, &mut job)))
            .unwrap_or(Err(Refusal::Bug));
        job.batches.close();
        if !job.call.release_may_be_slow() {
            job.call.release();
        }
        drop(in_flight);
        let (outcome, reason) = match (&result, job.unmatched.take()) {
            (Err(refusal), _) => (Some(refusal.outcome()), Some(refusal.to_string())),
            (Ok(_), unmatched) => unmatched.unzip(),
        };
        observer.record(&Record {
            method: self.method,
            request: job.call.request(),
            plugin: job.plugin.as_ref().map(|plugin| plugin.full_name()).unwrap_or_default(),
            failure: outcome,
            reason: reason.as_deref().map(Error::for_the_log),
            archive_bytes: size.try_into().unwrap_or_default(),
            report: job.call.report(),
            parent: self.parent,
        });
        let _ = answer.send(result);
    }
}

async fn arrive(
    shared: &Shared,
    deadline: &Deadline,
    upload: &mut Upload,
    abandoned: impl Future<Output = ()>,
) -> Arrival {
    // The repo-server opens the call first and packs the repository afterwards.
    let opened = Instant::now();
    let metadata = within(deadline.remaining(), upload.metadata()).await;
    let metadata = metadata.unwrap_or_else(|| {
        Err(io::Error::other("the repo-server was still packing the repository"))
    });
    let (packing, queued) = (opened.elapsed(), Instant::now());
    let (metadata, place) = match metadata {
        Ok(metadata) => (metadata, queue(shared, deadline, abandoned).await),
        Err(error) => {
            (ManifestRequestMetadata::default(), Err(SnapshotError::Upload(error).into()))
        }
    };
    Arrival { metadata, phases: [("packing", packing), ("queue", queued.elapsed())], place }
}

/// Waits for a place, first come first served. The archive stays with the caller meanwhile.
async fn queue(
    shared: &Shared,
    deadline: &Deadline,
    abandoned: impl Future<Output = ()>,
) -> Result<OwnedSemaphorePermit, Cause> {
    let _waiting = shared.observer.note_waiting();
    // Time is kept back for draining the upload, or the error would never arrive.
    let patience = deadline
        .remaining()
        .map(|remaining| remaining - (remaining / 10).min(Duration::from_secs(2)));
    let place = tokio::select! {
        place = within(patience, Arc::clone(&shared.places).acquire_owned()) => place.and_then(Result::ok),
        () = abandoned => None,
    };
    place.ok_or(Cause::Queue(shared.max_concurrent))
}

async fn within<T>(limit: Option<Duration>, work: impl Future<Output = T>) -> Option<T> {
    match limit {
        Some(limit) => tokio::time::timeout(limit, work).await.ok(),
        None => Some(work.await),
    }
}
