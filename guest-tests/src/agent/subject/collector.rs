//! Takes the profiles that a subject exports by OTLP over gRPC, and keeps them as they come.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use h2::{RecvStream, server::SendResponse};
use http::{HeaderMap, HeaderValue, Request, Response};
use tokio::net::TcpStream;

use crate::{
    deadline::{Deadline, POLL},
    machine_fault::MachineFault,
};

/// In base64 this still fits into one message to the host.
const MAX_BYTES: usize = 20 << 20;
/// Every revision of the protocol has a method whose path ends so.
const METHOD: &str = ".ProfilesService/Export";
/// gRPC's frame around a response that has no field set.
const EMPTY_RESPONSE: &[u8] = &[0; 5];
const STATUS_OK: &str = "0";
const STATUS_UNIMPLEMENTED: &str = "12";

#[derive(Clone)]
pub struct Collector {
    pub address: SocketAddr,
    inbox: Arc<Mutex<Inbox>>,
}

#[derive(Default)]
struct Inbox {
    bytes: Vec<u8>,
    requests: usize,
    has_overflowed: bool,
}

impl Collector {
    /// It listens for as long as the guest runs.
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let collector = Self {
            address: listener.local_addr()?,
            inbox: Arc::default(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let serving = collector.clone().serve(listener);
        thread::spawn(move || runtime.block_on(serving));
        Ok(collector)
    }

    pub fn requests(&self) -> usize {
        self.inbox().requests
    }

    /// Waits for what a subject has sampled until now. The next request may already be on its way,
    /// so it takes two. An idle subject sends none.
    pub fn await_pending(&self, limit: Duration) {
        let enough = self.requests() + 2;
        let mut deadline = Deadline::after(limit);
        while self.requests() < enough && !deadline.has_passed() {
            thread::sleep(POLL);
        }
    }

    pub fn clear(&self) {
        *self.inbox() = Inbox::default();
    }

    pub fn take(&self) -> Result<Vec<u8>> {
        let inbox = std::mem::take(&mut *self.inbox());
        let too_many = format!(
            "its messages are over the limit of {} MiB; select fewer workloads",
            MAX_BYTES >> 20
        );
        ensure!(!inbox.has_overflowed, MachineFault(too_many));
        ensure!(
            inbox.requests > 0,
            "it sent no profile to the collector, which speaks gRPC without TLS"
        );
        Ok(inbox.bytes)
    }

    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn serve(self, listener: TcpListener) -> io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let (socket, _) = listener.accept().await?;
            tokio::spawn(self.clone().converse(socket));
        }
    }

    /// A connection that breaks is the subject's to make again.
    async fn converse(self, socket: TcpStream) -> Result<()> {
        let mut connection = h2::server::handshake(socket).await?;
        while let Some(accepted) = connection.accept().await {
            let (request, responder) = accepted?;
            tokio::spawn(self.clone().answer(request, responder));
        }
        Ok(())
    }

    async fn answer(
        self,
        request: Request<RecvStream>,
        mut responder: SendResponse<bytes::Bytes>,
    ) -> Result<()> {
        let is_of_profiles = request.uri().path().ends_with(METHOD);
        let mut stream = request.into_body();
        let mut body = Vec::new();
        while let Some(piece) = stream.data().await {
            let piece = piece?;
            stream.flow_control().release_capacity(piece.len())?;
            if body.len() <= MAX_BYTES {
                body.extend_from_slice(&piece);
            }
        }
        let response = Response::builder().header("content-type", "application/grpc");
        let mut stream = responder.send_response(response.body(())?, false)?;
        let mut status = STATUS_UNIMPLEMENTED;
        if is_of_profiles {
            self.inbox().add(&body);
            stream.send_data(EMPTY_RESPONSE.into(), false)?;
            status = STATUS_OK;
        }
        let mut trailers = HeaderMap::new();
        trailers.insert("grpc-status", HeaderValue::from_static(status));
        Ok(stream.send_trailers(trailers)?)
    }
}

impl Inbox {
    fn add(&mut self, body: &[u8]) {
        self.requests += 1;
        self.has_overflowed |= self.bytes.len() + body.len() > MAX_BYTES;
        if !self.has_overflowed {
            self.bytes.extend((body.len() as u32).to_be_bytes());
            self.bytes.extend_from_slice(body);
        }
    }
}
