//! A small HTTP server, for what `docker-registry` cannot be made to do.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use super::app;

pub(crate) struct Request {
    /// The server's own.
    pub host: String,
    pub path: String,
    pub authorization: String,
}

/// Gives the server's `host:port`. Connections stay open, so a short answer is a stalled one.
pub(crate) fn serve(mut answer: impl FnMut(&Request) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let own = host.clone();
    thread::spawn(move || {
        let mut open = Vec::new();
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                continue;
            };
            let authorization = head
                .iter()
                .find_map(|line| line.strip_prefix("authorization: "));
            let authorization = authorization.unwrap_or_default().into();
            let _ = stream.write_all(&answer(&Request {
                host: own.clone(),
                path: path.into(),
                authorization,
            }));
            open.push(stream);
        }
    });
    host
}

/// Further header lines may follow the status.
pub(crate) fn reply(status: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

/// Answers as a working registry does for [`app`].
pub(super) fn sound(request: &Request) -> Vec<u8> {
    let content = app();
    let name = request.path.rsplit('/').next().unwrap();
    match content.blobs.get(name).or(content.manifests.get(name)) {
        Some(bytes) => reply("200 OK", bytes),
        None => reply("200 OK", content.index.to_string()),
    }
}
