//! HTTP as every service here needs it: bounded, retried, and with errors that are safe to show.

mod dns;
mod http;
mod reply;
mod route;
mod tls;

pub(crate) use self::http::{Http, Outages};
pub(crate) use reply::Reply;
pub(crate) use route::Route;
pub(crate) use tls::{Authorities, Tls};
